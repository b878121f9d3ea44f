#include "api/adapter.h"

#include <stdio.h>
#include <string.h>

/* Far above any ceiling, and still exact in milliseconds. */
#define MAX_SECONDS 1e12

enum { EXACT_DIGITS = 17 };

RunRequest adapter_request(const Exchange *exchange, Language language, Bytes code, double seconds)
{
    RunRequest request = request_new();
    uint64_t wall_ms = (uint64_t)(seconds * 1000 + 0.5);

    exchange_claim(exchange, &request);
    request.language = language;
    buffer_append(&request.code, code);
    request.limits.sandbox.wall_ms = wall_ms ? wall_ms : 1;
    request.limits.sandbox.cpu_ms = LIMIT_HIGHEST;
    runner_add_default_hosts(exchange->runner, &request);
    return request;
}

bool adapter_was_stopped(const RunResult *result)
{
    switch (result->outcome) {
    case OUTCOME_OK:
    case OUTCOME_CODE_ERROR:
    case OUTCOME_INPUT_ERROR:
    case OUTCOME_MISSING_PACKAGE:
        return result_signal(result) && !result->fault.type;
    default:
        return true;
    }
}

void adapter_errors_with(const RunResult *result, const char *last_line, Buffer *out)
{
    Bytes errors = buffer_bytes(&result->report.streams[STREAM_STDERR]);

    buffer_append(out, errors);
    buffer_printf(out, "%s%s", errors.size && errors.data[errors.size - 1] != '\n' ? "\n" : "",
                  last_line);
}

int adapter_return_code(const RunResult *result)
{
    int code = result->ran ? result_exit_code(result) : EXIT_FAILURE;

    if (result->ran && result_signal(result))
        return -result_signal(result);
    return code == 0 && adapter_was_stopped(result) ? EXIT_FAILURE : code;
}

int adapter_read_seconds(const json_t *value, double *seconds, Error *err)
{
    double number = json_number_value(value);
    uint64_t ms;

    if (json_is_absent(value))
        return 0;
    if (json_is_string(value)) {
        AUTO_FREE char *text = bytes_to_string(bytes_trim(json_to_bytes(value)));
        number = quantity_parse(text, UNIT_SECONDS, &ms) ? (double)ms / 1000 : 0;
    }
    if (number <= 0 || number > MAX_SECONDS)
        return error_set(err, ERROR_INVALID, "timeout must be a positive number of seconds");
    *seconds = number;
    return 0;
}

/* The fewest digits that give the number back, with an exponent only where Python uses one. */
static void spell_real(double number, Buffer *out)
{
    char text[40];
    int digits = 1;

    do
        snprintf(text, sizeof(text), "%.*e", digits - 1, number);
    while (strtod(text, NULL) != number && ++digits <= EXACT_DIGITS);

    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    int decimals = digits - 1 - exponent;
    if (exponent < -4 || exponent >= EXACT_DIGITS - 1)
        buffer_printf(out, "%s", text);
    else
        buffer_printf(out, "%.*f", decimals > 0 ? decimals : 1, number);
}

static void spell_quoted(Bytes text, Buffer *out)
{
    char quote = bytes_contains(text, "'") && !bytes_contains(text, "\"") ? '"' : '\'';

    buffer_printf(out, "%c", quote);
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c == '\n' || c == '\r' || c == '\t')
            buffer_printf(out, "\\%c", c == '\n' ? 'n' : c == '\r' ? 'r' : 't');
        else if (c < ' ' || c == 0x7F)
            buffer_printf(out, "\\x%02x", c);
        else
            buffer_printf(out, "%s%c", c == '\\' || c == (unsigned char)quote ? "\\" : "", c);
    }
    buffer_printf(out, "%c", quote);
}

static void spell_item(const json_t *value, size_t index, const char *key, Buffer *out)
{
    buffer_append(out, bytes_of(index ? ", " : ""));
    if (key) {
        spell_quoted(bytes_of(key), out);
        buffer_append(out, bytes_of(": "));
    }
    if (json_is_string(value))
        spell_quoted(json_to_bytes(value), out);
    else
        adapter_spell(value, out);
}

void adapter_spell(const json_t *value, Buffer *out)
{
    size_t index = 0;
    const char *key;
    json_t *item;

    switch (json_typeof(value)) {
    case JSON_STRING:
        buffer_append(out, json_to_bytes(value));
        break;
    case JSON_INTEGER:
        buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        break;
    case JSON_REAL:
        spell_real(json_real_value(value), out);
        break;
    case JSON_ARRAY:
        buffer_append(out, bytes_of("["));
        for (; index < json_array_size(value); index++)
            spell_item(json_array_get(value, index), index, NULL, out);
        buffer_append(out, bytes_of("]"));
        break;
    case JSON_OBJECT:
        buffer_append(out, bytes_of("{"));
        json_object_foreach ((json_t *)value, key, item)
            spell_item(item, index++, key, out);
        buffer_append(out, bytes_of("}"));
        break;
    default:
        buffer_append(out, bytes_of(json_is_null(value)   ? "None"
                                    : json_is_true(value) ? "True"
                                                          : "False"));
    }
}
