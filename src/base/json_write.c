#include "base/json_write.h"

#include <string.h>

enum {
    PIECE_BYTES = 4096,
    MAX_ESCAPE_BYTES = 6,
    MAX_SCALAR_BYTES = 64,
};

static char *put_escape(char *out, unsigned char byte)
{
    static const char letters[128] = { ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                       ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't' };

    *out++ = '\\';
    if (letters[byte]) {
        *out++ = letters[byte];
        return out;
    }
    out = mempcpy(out, byte < 0x10 ? "u000" : "u001", strlen("u000"));
    *out++ = "0123456789ABCDEF"[byte & 0xF];
    return out;
}

static void write_string(Buffer *text, Bytes rest)
{
    buffer_append(text, bytes_of("\""));
    for (; rest.size; rest = bytes_skip(rest, PIECE_BYTES)) {
        Bytes piece = bytes_head(rest, PIECE_BYTES);
        char *start = buffer_reserve(text, piece.size * MAX_ESCAPE_BYTES);
        char *out = start;

        for (size_t i = 0; i < piece.size; i++) {
            unsigned char byte = (unsigned char)piece.data[i];
            if (byte < ' ' || byte == '"' || byte == '\\')
                out = put_escape(out, byte);
            else
                *out++ = (char)byte;
        }
        buffer_commit(text, (size_t)(out - start));
    }
    buffer_append(text, bytes_of("\""));
}

static void write_object(Buffer *text, json_t *object)
{
    const char *separator = "";

    buffer_append(text, bytes_of("{"));
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        buffer_append(text, bytes_of(separator));
        write_string(text, bytes_of(json_object_iter_key(at)));
        buffer_append(text, bytes_of(":"));
        json_write(text, json_object_iter_value(at));
        separator = ",";
    }
    buffer_append(text, bytes_of("}"));
}

static void write_array(Buffer *text, json_t *array)
{
    buffer_append(text, bytes_of("["));
    for (size_t i = 0; i < json_array_size(array); i++) {
        buffer_append(text, bytes_of(i ? "," : ""));
        json_write(text, json_array_get(array, i));
    }
    buffer_append(text, bytes_of("]"));
}

void json_write(Buffer *text, json_t *value)
{
    if (json_is_object(value))
        write_object(text, value);
    else if (json_is_array(value))
        write_array(text, value);
    else if (json_is_string(value))
        write_string(text, (Bytes){ json_string_value(value), json_string_length(value) });
    else
        buffer_commit(text,
                      json_dumpb(value, buffer_reserve(text, MAX_SCALAR_BYTES), MAX_SCALAR_BYTES,
                                 JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
}
