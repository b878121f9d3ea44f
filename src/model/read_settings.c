#include "model/read_settings.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

#include "base/alloc.h"

enum { MAX_NA_VALUES = 100 };

const char *const date_order_names[] = { "dmy", "mdy", "ymd", NULL };

/* What Windows saves under these names is their superset. */
static const char *const aliases[][2] = {
    { "UTF-8-SIG", "UTF-8" },    { "UTF8", "UTF-8" },         { "UTF-16-LE", "UTF-16LE" },
    { "UTF-16-BE", "UTF-16BE" }, { "LATIN-1", "ISO-8859-1" }, { "SHIFT-JIS", "CP932" },
    { "SJIS", "CP932" },         { "GB2312", "GBK" },         { "MAC-ROMAN", "MACINTOSH" },
};

char *read_settings_iconv_name(const char *encoding)
{
    AUTO_FREE char *name = alloc_string(encoding);

    for (char *c = name; *c; c++)
        *c = (char)(*c == '_' ? '-' : toupper((unsigned char)*c));
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0)
            return alloc_string(aliases[i][1]);
    return TAKE_PTR(name);
}

int setting_encoding(const char *place, json_t *value, void *reading, Error *err)
{
    char **encoding = &((ReadSettings *)reading)->encoding;

    if (field_text(place, value, encoding, err) < 0)
        return error_return(err);

    /* After a slash, iconv takes orders such as IGNORE. */
    AUTO_FREE char *name = read_settings_iconv_name(*encoding);
    iconv_t converter = *name && !strchr(name, '/') ? iconv_open("UTF-8", name) : (iconv_t)-1;
    if (converter == (iconv_t)-1)
        return field_refuse(place, "an encoding such as utf-8, gbk, shift_jis or windows-1252",
                            err);
    iconv_close(converter);
    return 0;
}

int setting_header_line(const char *place, json_t *value, void *reading, Error *err)
{
    ReadSettings *settings = reading;

    if (field_count(place, value, &settings->header_line, err) < 0)
        return error_return(err);
    settings->no_header = settings->header_line == 0;
    return 0;
}

int setting_delimiter(const char *place, json_t *value, void *reading, Error *err)
{
    Bytes text = json_is_string(value) ? json_to_bytes(value) : bytes_of("");

    if (bytes_equal(text, "tab") || bytes_equal(text, "\\t"))
        text = bytes_of("\t");
    if (text.size != 1 || strchr("\"\r\n", text.data[0]))
        return field_refuse(place, "one character such as \";\", or \"tab\"", err);
    ((ReadSettings *)reading)->delimiter = text.data[0];
    return 0;
}

int setting_decimal_mark(const char *place, json_t *value, void *reading, Error *err)
{
    Bytes text = json_is_string(value) ? json_to_bytes(value) : bytes_of("");

    if (!bytes_equal(text, ".") && !bytes_equal(text, ","))
        return field_refuse(place, "\".\" or \",\"", err);
    ((ReadSettings *)reading)->decimal_mark = text.data[0];
    return 0;
}

int setting_date_order(const char *place, json_t *value, void *reading, Error *err)
{
    AUTO_FREE char *text = NULL;

    if (field_text(place, value, &text, err) < 0)
        return error_return(err);
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);

    int choice = field_choose(place, date_order_names, text, err);
    if (choice >= 0)
        ((ReadSettings *)reading)->date_order = (DateOrder)(ORDER_DMY + choice);
    return choice;
}

int setting_pivot_year(const char *place, json_t *value, void *year, Error *err)
{
    json_int_t given = json_integer_value(value);

    *(uint64_t *)year = (uint64_t)given;
    return given >= 1000 && given <= 9900 ? 0 : field_refuse(place, "a year such as 1930", err);
}

static int read_line(const char *place, json_t *value, void *target, Error *err)
{
    Lines *lines = target;

    return field_count(place, value, ARRAY_PUSH(lines->items, lines->count), err);
}

static int compare_lines(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

int setting_lines(const char *place, json_t *value, void *target, Error *err)
{
    Lines *lines = target;

    if (field_each(place, value, read_line, lines, err) < 0)
        return error_return(err);
    if (lines->count)
        qsort(lines->items, lines->count, sizeof(uint64_t), compare_lines);
    return 0;
}

bool read_settings_lists_line(const Lines *lines, uint64_t line)
{
    return lines->count && bsearch(&line, lines->items, lines->count, sizeof(line), compare_lines);
}

int setting_row_names(const char *place, json_t *value, void *reading, Error *err)
{
    ((ReadSettings *)reading)->has_row_names = true;
    return field_switch(place, value, &((ReadSettings *)reading)->row_names, err);
}

int setting_na_values(const char *place, json_t *value, void *reading, Error *err)
{
    StrList *marks = ((ReadSettings *)reading)->na_values = alloc_zeroed(sizeof(StrList));

    if (field_list(place, value, marks, err) < 0)
        return error_return(err);
    return marks->count > MAX_NA_VALUES ? field_refuse(place, "a list of up to 100", err) : 0;
}

void read_settings_free(ReadSettings *reading)
{
    free(reading->sheet);
    free(reading->encoding);
    free(reading->keep_lines.items);
    free(reading->skip_lines.items);
    strlist_free(&reading->text_columns);
    if (reading->na_values)
        strlist_free(reading->na_values);
    free(reading->na_values);
}
