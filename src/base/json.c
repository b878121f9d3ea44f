#include "base/json.h"

#include <stdio.h>
#include <time.h>

#include "base/json_long_strings.h"
#include "base/json_write.h"
#include "base/utf8.h"

/* A value takes jansson a hundred bytes or more, however short its text is. */
enum { MAX_VALUES = 100000 };

json_t *json_from_bytes(Bytes bytes)
{
    AUTO(buffer_free) Buffer text = { 0 };

    if (utf8_is_valid(bytes))
        return json_stringn_nocheck(bytes.data ? bytes.data : "", bytes.size);
    utf8_append(&text, bytes);
    return json_stringn_nocheck(text.data, text.size);
}

json_t *json_from_text(const char *text)
{
    return json_from_bytes(bytes_of(text));
}

json_t *json_from_text_or_null(const char *text)
{
    return text ? json_from_text(text) : json_null();
}

json_t *json_from_list(const StrList *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_from_text(list->items[i]));
    return array;
}

json_t *json_from_time(uint64_t unix_ms)
{
    time_t seconds = (time_t)(unix_ms / 1000);
    char date[32];
    struct tm parts;

    if (unix_ms == 0)
        return json_null();
    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    return json_sprintf("%s.%03uZ", date, (unsigned)(unix_ms % 1000));
}

bool json_is_absent(const json_t *value)
{
    return !value || json_is_null(value);
}

const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

Bytes json_to_bytes(const json_t *string)
{
    return (Bytes){ json_string_value(string), json_string_length(string) };
}

char *json_to_line(json_t *value)
{
    Buffer line = { 0 };

    json_write(&line, value);
    json_decref(value);
    return buffer_take(&line);
}

static int append_piece(const char *piece, size_t size, void *buffer)
{
    buffer_append(buffer, (Bytes){ piece, size });
    return 0;
}

void json_append(Buffer *out, const json_t *value, size_t flags)
{
    json_dump_callback(value, append_piece, out, flags);
}

void json_print_line(json_t *value)
{
    AUTO_FREE char *line = json_to_line(value);

    puts(line);
    fflush(stdout);
}

size_t json_count_values(Bytes text)
{
    size_t values = 0;

    for (size_t i = 0; i < text.size && values <= MAX_VALUES; i++) {
        char c = text.data[i];
        if (c == '"')
            i += json_literal_at(bytes_skip(text, i + 1)).size + 1;
        else
            values += c == ',' || c == '[' || c == '{';
    }
    return values;
}

int json_parse_request(Bytes text, json_t **ret_object, Error *err)
{
    size_t flags = JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES | JSON_DECODE_ANY;
    json_error_t problem;

    if (bytes_starts_with(text, "\xEF\xBB\xBF")) /* Windows tools write one */
        text = bytes_skip(text, 3);

    AUTO(long_strings_free) LongStrings strings = long_strings_lift(text);
    Bytes rest = strings.count ? buffer_bytes(&strings.rest) : text;
    /* Each value takes a byte, so most texts are too short to need counting. */
    if (rest.size > MAX_VALUES && json_count_values(rest) > MAX_VALUES)
        return error_set(err, ERROR_INVALID, "the request has more than %d JSON values",
                         MAX_VALUES);

    /* A complaint is to be about the text as it was sent. */
    json_auto_t *root = json_loadb(rest.data, rest.size, flags, &problem);
    if (root)
        long_strings_restore(&strings, root);
    else if (strings.count)
        root = json_loadb(text.data, text.size, flags, &problem);
    if (!root)
        return error_set(err, ERROR_INVALID,
                         "the request is not valid JSON: %s (line %d, column %d)", problem.text,
                         problem.line, problem.column);
    if (!json_is_object(root))
        return error_set(err, ERROR_INVALID, "the request must be a JSON object");

    *ret_object = json_incref(root);
    return 0;
}
