/* write-locale-data LABELS: prints the lists of reader/locale.h as C. The build runs it. */
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/ucol.h>
#include <unicode/ucurr.h>
#include <unicode/udat.h>
#include <unicode/unum.h>
#include <unicode/ustring.h>

#include "base/alloc.h"
#include "base/file.h"
#include "check/helper/reader/case_fold.h"

enum {
    MAX_LANGUAGES = 128,
    TEXT_SIZE = 256,
};

typedef struct Text {
    char text[TEXT_SIZE];
} Text;

/* As people and older programs write them. Shift-JIS has its yen where ASCII has the backslash. */
static const char *const informal_signs[][2] = {
    { "元", "CNY" }, { "RMB", "CNY" }, { "円", "JPY" },  { "\\", "JPY" },
    { "원", "KRW" }, { "руб", "RUB" }, { "грн", "UAH" }, { "đ", "VND" },
    { "TL", "TRY" }, { "Fr", "CHF" },  { "บาท", "THB" },
};

/* Without the dot of an abbreviation, or the marks that steer the direction of writing. */
static Text text_of(const UChar *wide, int32_t size)
{
    UChar kept[TEXT_SIZE];
    int32_t count = 0;
    Text out = { "" };

    for (int32_t i = 0; i < size && i < TEXT_SIZE; i++)
        if (u_charType(wide[i]) != U_FORMAT_CHAR)
            kept[count++] = wide[i];
    count -= count > 0 && kept[count - 1] == '.';
    u_strToUTF8(out.text, TEXT_SIZE - 1, NULL, kept, count, &(UErrorCode){ 0 });
    return out;
}

static void print_string(Bytes text)
{
    putchar('"');
    for (size_t i = 0; i < text.size; i++)
        printf("\\%03o", (unsigned char)text.data[i]);
    putchar('"');
}

/* The lines that follow the first and have its key, which ends with a tab. */
static size_t count_same_key(const StrList *lines, size_t first)
{
    size_t size = strcspn(lines->items[first], "\t") + 1;
    size_t end = first;

    while (end < lines->count && strncmp(lines->items[first], lines->items[end], size) == 0)
        end++;
    return end - first;
}

static void end_list(const char *list, const char *count)
{
    printf("};\nconst size_t %s = sizeof(%s) / sizeof(%s[0]);\n", count, list, list);
}

static void add_calendar_names(const char *locale, size_t language, StrList *lines)
{
    static const UDateFormatSymbolType kinds[] = {
        UDAT_WEEKDAYS,     UDAT_SHORT_WEEKDAYS,    UDAT_MONTHS,
        UDAT_SHORT_MONTHS, UDAT_STANDALONE_MONTHS, UDAT_STANDALONE_SHORT_MONTHS,
    };
    AUTO_FREE char *gregorian = alloc_printf("%s@calendar=gregorian", locale);
    UErrorCode status = U_ZERO_ERROR;
    UDateFormat *format = udat_open(UDAT_NONE, UDAT_LONG, gregorian, u"UTC", -1, NULL, 0, &status);

    for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
        for (int32_t i = 0; i < udat_countSymbols(format, kinds[kind]); i++) {
            UChar wide[TEXT_SIZE];
            int32_t size = udat_getSymbols(format, kinds[kind], i, wide, TEXT_SIZE, &status);
            Text name = text_of(wide, size);
            Text folded;

            if (strlen(name.text) >= 3 && !strpbrk(name.text, "0123456789 ") &&
                case_fold(bytes_of(name.text), folded.text, TEXT_SIZE))
                strlist_adopt(lines, alloc_printf("%s %02d\t%zu", folded.text, kind < 2 ? 0 : i + 1,
                                                  language));
        }
    }
    udat_close(format);
}

/* Of the languages that ICU can sort, which are the most written. */
static void print_calendar_names(void)
{
    AUTO(strlist_free) StrList lines = { 0 };
    size_t languages = 1;

    add_calendar_names("en_US", 0, &lines);
    add_calendar_names("en_GB", 0, &lines);
    for (int32_t i = 0; i < ucol_countAvailable() && languages < MAX_LANGUAGES; i++)
        if (strlen(ucol_getAvailable(i)) == 2 || strcmp(ucol_getAvailable(i), "de_AT") == 0 ||
            strcmp(ucol_getAvailable(i), "sr_Latn") == 0)
            add_calendar_names(ucol_getAvailable(i), languages++, &lines);
    strlist_sort(&lines);

    puts("const CalendarName calendar_names[] = {");
    for (size_t i = 0; i < lines.count;) {
        Bytes line = bytes_of(lines.items[i]);

        printf("{ ");
        print_string(bytes_split(&line, ' '));
        printf(", %ld, 0", strtol(line.data, NULL, 10));
        for (size_t end = i + count_same_key(&lines, i); i < end; i++)
            printf(" | ENGLISH << %s", strchr(lines.items[i], '\t') + 1);
        puts(" },");
    }
    end_list("calendar_names", "calendar_name_count");
}

static Text sign_of(const char *code, const char *locale, UCurrNameStyle style)
{
    UChar wide[4] = { 0 };
    int32_t size = 0;

    u_charsToUChars(code, wide, 3);

    const UChar *sign = ucurr_getName(wide, locale, style, NULL, &size, &(UErrorCode){ 0 });
    return text_of(sign, size);
}

/* A code starts with its country's. */
static int decimal_mark_of(const char *code)
{
    AUTO_FREE char *country = alloc_printf("und_%.2s", code);
    UErrorCode status = U_ZERO_ERROR;
    UChar mark[4] = { 0 };
    Text locale;

    uloc_addLikelySubtags(country, locale.text, TEXT_SIZE, &status);

    UNumberFormat *format = unum_open(UNUM_DECIMAL, NULL, 0, locale.text, NULL, &status);
    unum_getSymbol(format, UNUM_DECIMAL_SEPARATOR_SYMBOL, mark, 3, &status);
    unum_close(format);
    return strcmp(code, "EUR") != 0 && *code != 'X' && (*mark == '.' || *mark == ',') ? *mark : 0;
}

/* Where several currencies have a sign, the one that has it in English sorts first. */
static void add_signs(const char *locale, StrList *lines)
{
    UChar wide[4];
    Text code = text_of(wide, ucurr_forLocale(locale, wide, 4, &(UErrorCode){ 0 }));

    if (strlen(code.text) != 3 || strcmp(code.text, "XXX") == 0)
        return;

    Text signs[] = {
        sign_of(code.text, "en", UCURR_SYMBOL_NAME),
        sign_of(code.text, "en_001", UCURR_SYMBOL_NAME),
        sign_of(code.text, "en", UCURR_NARROW_SYMBOL_NAME),
        sign_of(code.text, locale, UCURR_SYMBOL_NAME),
        code,
    };
    for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
        if (*signs[i].text)
            strlist_adopt(lines, alloc_printf("%s\t%d%s", signs[i].text, i > 0, code.text));
}

static void print_currencies(void)
{
    AUTO(strlist_free) StrList lines = { 0 };

    for (int32_t i = 0; i < uloc_countAvailable(); i++)
        add_signs(uloc_getAvailable(i), &lines);
    for (size_t i = 0; i < ARRAY_SIZE(informal_signs); i++)
        strlist_adopt(&lines, alloc_printf("%s\t0%s", informal_signs[i][0], informal_signs[i][1]));
    strlist_sort(&lines);

    puts("const Currency currencies[] = {");
    for (size_t i = 0; i < lines.count;) {
        Bytes line = bytes_of(lines.items[i]);
        Bytes sign = bytes_split(&line, '\t');
        const char *code = line.data + 1;
        Text symbol = sign_of(code, "en", UCURR_NARROW_SYMBOL_NAME);
        bool is_shared = bytes_equal(sign, "￥");

        for (size_t end = i + count_same_key(&lines, i); i < end; i++)
            is_shared |= strcmp(strchr(lines.items[i], '\t') + 2, code) != 0;
        printf("{ ");
        print_string(sign);
        printf(", \"%s\", ", is_shared ? "" : code);
        print_string(bytes_of(symbol.text));
        printf(", %d },\n", is_shared && *line.data != '0' && !bytes_equal(sign, "￥")
                                ? 0
                                : decimal_mark_of(code));
    }
    end_list("currencies", "currency_count");
}

static void print_total_labels(Bytes text)
{
    AUTO(strlist_free) StrList lines = { 0 };

    while (text.size) {
        Bytes line = bytes_split(&text, '\n');
        bool is_subtotal = bytes_starts_with(line, "-");
        Text folded;

        for (line = bytes_skip(line, is_subtotal); line.size && *line.data != '#';)
            if (case_fold(bytes_split(&line, ','), folded.text, TEXT_SIZE))
                strlist_adopt(&lines, alloc_printf("%s\t%d", folded.text, is_subtotal));
    }
    strlist_sort(&lines);

    puts("const TotalLabel total_labels[] = {");
    for (size_t i = 0; i < lines.count; i++) {
        Bytes line = bytes_of(lines.items[i]);

        printf("{ ");
        print_string(bytes_split(&line, '\t'));
        printf(", %s },\n", line.data);
    }
    end_list("total_labels", "total_label_count");

    uint32_t starts[26][26] = { 0 };
    for (size_t i = 0; i < lines.count; i++) {
        const char *label = lines.items[i];
        if (strspn(label, "abcdefghijklmnopqrstuvwxyz") >= 3)
            starts[label[0] - 'a'][label[1] - 'a'] |= 1U << (label[2] - 'a');
    }
    puts("const uint32_t total_label_starts[26][26] = {");
    for (size_t i = 0; i < 26 * 26; i++)
        printf("[%zu][%zu] = %u,\n", i / 26, i % 26, starts[i / 26][i % 26]);
    puts("};");
}

int main(int argc, char **argv)
{
    AUTO(buffer_free) Buffer labels = { 0 };

    if (argc != 2 || !setlocale(LC_CTYPE, "C.UTF-8") ||
        file_read(AT_FDCWD, argv[1], UINT16_MAX, &labels) < 0) {
        perror("write-locale-data");
        return EXIT_FAILURE;
    }

    puts("#include \"check/helper/reader/locale.h\"");
    print_calendar_names();
    print_currencies();
    print_total_labels(buffer_bytes(&labels));
    puts("const uint32_t zero_digits[] = {");
    for (UChar32 character = 0x80; character <= UINT16_MAX; character++)
        if (u_charDigitValue(character) == 0)
            printf("%d,\n", character);
    end_list("zero_digits", "zero_digit_count");
    return EXIT_SUCCESS;
}
