#include "check/helper/reader/xlsx_styles.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/decimal.h"
#include "base/utf8.h"

enum {
    DAY_SECONDS = 86400,
    DAYS_1900_TO_UNIX = 25569,
    DAYS_1904_TO_UNIX = 24107,
    FALSE_LEAP_DAY = 60, /* Excel has a 29 February 1900 */
    LAST_DAY = 2958465,  /* 31 December 9999 */
    MAX_TYPED_DECIMALS = 6,
};

typedef struct NumberFormat {
    unsigned long id;
    Style style;
} NumberFormat;

typedef struct StyleWalk {
    Styles *styles;
    NumberFormat *formats;
    size_t format_count;
    bool in_cell_styles;
} StyleWalk;

/* The numbers of ECMA-376, with those that Chinese, Japanese and Thai Excel add. */
static Style built_in(unsigned long id)
{
    bool is_time = (id >= 18 && id <= 21) || id == 32 || id == 33 || id == 45 || id == 47 ||
                   id == 75 || id == 76 || id == 78 || id == 80;
    bool is_date = (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ||
                   (id >= 71 && id <= 81 && id != 79);

    return (Style){ is_date && !is_time, is_time, .is_percent = id == 9 || id == 10,
                    .is_duration = id == 46 || id == 79 };
}

/* A sign stands as [$€-407], in quotes, or bare. */
static const Currency *find_currency(const char *code)
{
    for (Bytes rest = bytes_of(code); rest.size && *rest.data != ';';) {
        Bytes sign = utf8_first(rest);
        char opening = *rest.data;

        rest = bytes_skip(rest, opening == '_' || opening == '*' ? 2 : sign.size);
        if (opening == '"' || opening == '[')
            sign = bytes_split(&rest, opening == '"' ? '"' : ']');
        if (opening == '[') {
            Bytes tagged = bytes_skip(sign, bytes_starts_with(sign, "$") ? 1 : sign.size);
            sign = bytes_split(&tagged, '-');
        }
        sign = cell_trim(sign);
        if ((sign.size > 1 || bytes_equal(sign, "$")) && locale_currency(sign))
            return locale_currency(sign);
    }
    return NULL;
}

/* A code of nothing but zeros, perhaps after a language or a colour in brackets. */
static int count_padding(const char *code)
{
    while (*code == '[' && strchr(code, ']'))
        code = strchr(code, ']') + 1;

    size_t zeros = strspn(code, "0");
    return zeros > 1 && zeros < 40 && (!code[zeros] || code[zeros] == ';') ? (int)zeros : 0;
}

static Style read_code(const char *code)
{
    Style style = { .padded_digits = count_padding(code), .currency = find_currency(code) };
    bool has_month = false;

    if (bytes_starts_with_any_case(bytes_of(code), "standard")) /* German for General */
        return style;

    for (const char *c = code; *c && *c != ';'; c++) {
        const char *end = *c == '"' || *c == '[' ? strchr(c + 1, *c == '"' ? '"' : ']') : NULL;
        if (end && *c == '[' && strspn(c + 1, "hHmMsS") == (size_t)(end - c - 1))
            return (Style){ .is_duration = true };
        if (end || (strchr("\\_*", *c) && c[1])) {
            c = end ? end : c + 1; /* what is shown as it stands */
            continue;
        }
        style.is_date |= strchr("yYdD", *c) != NULL;
        style.is_time |= strchr("hHsS", *c) != NULL;
        style.is_percent |= *c == '%';
        has_month |= strchr("mM", *c) != NULL;
    }
    style.is_date |= has_month && !style.is_time;
    style.is_time &= !style.is_date;
    return style;
}

static int on_start(void *context, const char *name, const char **attributes)
{
    unsigned long id = strtoul(xml_attribute(attributes, "numFmtId"), NULL, 10);
    StyleWalk *walk = context;

    walk->in_cell_styles |= strcmp(name, "cellXfs") == 0;
    if (strcmp(name, "numFmt") == 0)
        *ARRAY_PUSH(walk->formats, walk->format_count) =
            (NumberFormat){ id, read_code(xml_attribute(attributes, "formatCode")) };
    if (strcmp(name, "xf") != 0 || !walk->in_cell_styles)
        return 0;

    Style *style = ARRAY_PUSH(walk->styles->items, walk->styles->count);
    *style = built_in(id);
    for (size_t i = 0; i < walk->format_count; i++)
        if (walk->formats[i].id == id)
            *style = walk->formats[i].style;
    return 0;
}

static int on_end(void *context, const char *name, Bytes text)
{
    (void)context;
    (void)text;
    return strcmp(name, "cellXfs") == 0 ? SCAN_STOP : 0;
}

int styles_read(Styles *styles, const XlsxZip *zip, const char *part, Error *err)
{
    StyleWalk walk = { .styles = styles };
    int status = xlsx_zip_read(zip, part, &(PartHandlers){ on_start, on_end }, &walk, err);

    free(walk.formats);
    return status < 0 ? status : 0;
}

static void append_timestamp(Buffer *room, double days, Style style, bool from_1904)
{
    double epoch = from_1904 ? DAYS_1904_TO_UNIX : DAYS_1900_TO_UNIX - (days < FALSE_LEAP_DAY);
    long long since_day_zero_ms = llround(days * DAY_SECONDS * 1000);
    time_t seconds = (time_t)(since_day_zero_ms / 1000) - (time_t)epoch * DAY_SECONDS;
    struct tm parts;

    gmtime_r(&seconds, &parts);
    if (style.is_date || days >= 1)
        buffer_printf(room, "%04d-%02d-%02d ", parts.tm_year + 1900, parts.tm_mon + 1,
                      parts.tm_mday);
    if (style.is_time || since_day_zero_ms % (DAY_SECONDS * 1000LL))
        buffer_printf(room, "%02d:%02d:%02d", parts.tm_hour, parts.tm_min, parts.tm_sec);
    if (since_day_zero_ms % 1000)
        buffer_printf(room, ".%03lld", since_day_zero_ms % 1000);
}

/* A workbook holds doubles, written with 17 digits. Spreadsheets show 15, and so hide the noise. */
static bool read_stored(Bytes number, Decimal *ret_value)
{
    char shown[32];

    if (!decimal_parse(number, ret_value))
        return false;
    if (ret_value->scale == 0 || decimal_digits(*ret_value) <= DECIMAL_DOUBLE_DIGITS)
        return true;

    double real = decimal_to_double(*ret_value);
    if (decimal_from_double(real, ret_value) && ret_value->scale <= MAX_TYPED_DECIMALS)
        return true;
    snprintf(shown, sizeof(shown), "%.*g", DECIMAL_DOUBLE_DIGITS, real);
    return decimal_parse(bytes_of(shown), ret_value);
}

Cell styles_apply(const Styles *styles, size_t index, Bytes number, Buffer *room)
{
    Style style = index < styles->count ? styles->items[index] : (Style){ 0 };
    Decimal value;

    if (!read_stored(bytes_trim(number), &value))
        return (Cell){ .text = number };

    double days = decimal_to_double(value);
    room->size = 0;
    if ((style.is_date || style.is_time) && days >= 0 && days < LAST_DAY + 1) {
        append_timestamp(room, days, style, styles->from_1904);
        return (Cell){ .text = buffer_bytes(room) };
    }

    value = decimal_trim(value);
    int missing = value.scale || value.units < 0 ? 0 : style.padded_digits - decimal_digits(value);
    for (int i = 0; i < missing; i++)
        buffer_append(room, bytes_of("0"));

    /* Written out, a number as large as 6.02E+23 would pass for an id. */
    if (fabs(days) >= (double)INT64_MAX)
        buffer_printf(room, "%.*G", DECIMAL_DOUBLE_DIGITS, days);
    else
        buffer_append(room, bytes_of(decimal_format(value).text));
    return (Cell){ buffer_bytes(room), missing > 0 ? CELL_ID : CELL_NUMBER, style.is_percent,
                   style.is_duration, style.currency };
}
