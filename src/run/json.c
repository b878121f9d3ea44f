#include "run/json.h"

#include "base/utf8.h"

json_t *json_from_bytes(Bytes bytes)
{
    AUTO(buffer_free) Buffer text = { 0 };

    utf8_append(&text, bytes);
    return json_stringn_nocheck(text.data, text.size);
}

json_t *json_from_text(const char *text)
{
    return json_from_bytes(bytes_of(text));
}

Bytes json_to_bytes(const json_t *string)
{
    return (Bytes){ json_string_value(string), json_string_length(string) };
}

char *json_to_line(json_t *value)
{
    char *line = json_dumps(value, JSON_COMPACT);

    /* Only for want of memory: see alloc.h. */
    if (!line)
        abort();
    json_decref(value);
    return line;
}
