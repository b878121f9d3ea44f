#include "run/request_json.h"

#include <gnutls/gnutls.h>
#include <string.h>

#include "base/alloc.h"
#include "run/json.h"

typedef int (*FieldParser)(const char *field, json_t *value, RunRequest *request, Error *err);

static int wrong_type(const char *field, const char *wanted, Error *err)
{
    return error_set(err, EINVAL, "%.200s must be %s", field, wanted);
}

static int not_built(const char *field, Error *err)
{
    return error_set(err, EINVAL, "%s is not supported by this version of Cloche", field);
}

static int to_buffer(const char *field, const json_t *value, Buffer *out, Error *err)
{
    if (!json_is_string(value))
        return wrong_type(field, "a string", err);
    buffer_append(out, json_to_bytes(value));
    return 0;
}

/* For text that becomes a C string, where a NUL would cut it short without a word. */
static int to_text(const char *field, const json_t *value, const char **ret_text, Error *err)
{
    if (!json_is_string(value))
        return wrong_type(field, "a string", err);
    *ret_text = json_string_value(value);
    if (strlen(*ret_text) != json_string_length(value))
        return error_set(err, EINVAL, "%.200s must not contain a NUL character", field);
    return 0;
}

static int to_owned_text(const char *field, const json_t *value, char **ret_text, Error *err)
{
    const char *text;

    if (to_text(field, value, &text, err) < 0)
        return error_return(err);
    *ret_text = alloc_string(text);
    return 0;
}

static int to_choice(const char *field, const json_t *value, const char *const *names, Error *err)
{
    const char *text;

    if (to_text(field, value, &text, err) < 0)
        return error_return(err);
    return request_choose(field, names, text, err);
}

static int decode_base64(const char *field, const json_t *value, Buffer *out, Error *err)
{
    gnutls_datum_t decoded;

    if (!json_is_string(value))
        return wrong_type(field, "a string", err);

    /* GnuTLS takes a dash for the end of a PEM block, and would drop the rest. */
    Bytes text = bytes_trim(json_to_bytes(value));
    gnutls_datum_t encoded = { (unsigned char *)text.data, (unsigned)text.size };
    if (text.size == 0)
        return 0;
    if (memchr(text.data, '-', text.size) || gnutls_base64_decode2(&encoded, &decoded) < 0)
        return wrong_type(field, "standard base64, with padding", err);

    buffer_append(out, (Bytes){ (const char *)decoded.data, decoded.size });
    gnutls_free(decoded.data);
    return 0;
}

static int parse_input(const char *place, json_t *object, Input *input, Error *err)
{
    const char *key;
    json_t *value;
    int contents = 0;

    if (!json_is_object(object))
        return wrong_type(place, "an object", err);

    json_object_foreach (object, key, value) {
        AUTO_FREE char *field = alloc_printf("%s.%.100s", place, key);
        bool is_name = strcmp(key, "name") == 0;
        int status;

        if (is_name)
            status = to_owned_text(field, value, &input->name, err);
        else if (strcmp(key, "text") == 0)
            status = to_buffer(field, value, &input->content, err);
        else if (strcmp(key, "base64") == 0)
            status = decode_base64(field, value, &input->content, err);
        else if (strcmp(key, "url") == 0)
            status = to_owned_text(field, value, &input->url, err);
        else if (strcmp(key, "file_id") == 0)
            status = not_built(field, err);
        else
            status = error_set(err, EINVAL, "%s is not a field of an input", field);
        if (status < 0)
            return status;
        contents += !is_name;
    }
    if (!input->name)
        return error_set(err, EINVAL, "%s.name is required", place);
    if (contents != 1)
        return error_set(err, EINVAL, "%s needs exactly one of text, base64 and url", place);
    input->bytes = input->content.size;
    return 0;
}

static int parse_inputs(const char *field, json_t *value, RunRequest *request, Error *err)
{
    if (!json_is_array(value))
        return wrong_type(field, "an array", err);

    for (size_t i = 0; i < json_array_size(value); i++) {
        AUTO_FREE char *place = alloc_printf("%s[%zu]", field, i);
        Input *input = ARRAY_PUSH(request->inputs, request->input_count);
        if (parse_input(place, json_array_get(value, i), input, err) < 0)
            return error_return(err);
    }
    return 0;
}

static int to_list(const char *field, const json_t *value, StrList *list, Error *err)
{
    if (!json_is_array(value))
        return wrong_type(field, "an array of strings", err);

    for (size_t i = 0; i < json_array_size(value); i++) {
        AUTO_FREE char *place = alloc_printf("%s[%zu]", field, i);
        const char *text;
        if (to_text(place, json_array_get(value, i), &text, err) < 0)
            return error_return(err);
        strlist_add(list, text);
    }
    return 0;
}

static int parse_args(const char *field, json_t *value, RunRequest *request, Error *err)
{
    return to_list(field, value, &request->args, err);
}

static int parse_modules(const char *field, json_t *value, RunRequest *request, Error *err)
{
    return to_list(field, value, &request->allowed_modules, err);
}

static int parse_network(const char *field, json_t *value, RunRequest *request, Error *err)
{
    const char *name;
    json_t *item;

    if (!json_is_object(value))
        return wrong_type(field, "an object", err);

    json_object_foreach (value, name, item) {
        if (strcmp(name, "allow") != 0)
            return error_set(err, EINVAL, "%s.%.100s is not a field of %s", field, name, field);
        if (!json_is_null(item) && to_list("network.allow", item, &request->allowed_hosts, err) < 0)
            return error_return(err);
    }
    return 0;
}

static int parse_environment(const char *field, json_t *value, RunRequest *request, Error *err)
{
    return to_owned_text(field, value, &request->environment, err);
}

static int parse_working_dir(const char *field, json_t *value, RunRequest *request, Error *err)
{
    if (json_is_string(value) && json_string_length(value) == 0)
        return 0;
    return to_owned_text(field, value, &request->working_dir, err);
}

static int parse_env(const char *field, json_t *value, RunRequest *request, Error *err)
{
    const char *name;
    json_t *item;

    if (!json_is_object(value))
        return wrong_type(field, "an object of strings", err);

    json_object_foreach (value, name, item) {
        AUTO_FREE char *place = alloc_printf("%s.%.100s", field, name);
        const char *text;
        if (*name == '\0' || strchr(name, '='))
            return error_set(err, EINVAL, "%s: a name can't be empty or contain \"=\"", place);
        if (to_text(place, item, &text, err) < 0)
            return error_return(err);
        strlist_adopt(&request->env, alloc_printf("%s=%s", name, text));
    }
    return 0;
}

static int parse_limits(const char *field, json_t *value, RunRequest *request, Error *err)
{
    const char *name;
    json_t *item;

    if (!json_is_object(value))
        return wrong_type(field, "an object", err);

    json_object_foreach (value, name, item) {
        const LimitSpec *spec = limit_specs;
        while (spec < limit_specs + LIMIT_COUNT && strcmp(spec->name, name) != 0)
            spec++;
        if (spec == limit_specs + LIMIT_COUNT)
            return error_set(err, EINVAL, "%s.%.100s is not a limit", field, name);
        if (json_is_null(item))
            continue;

        /* Some encoders write 1e9, or 30000.0. */
        double number = json_number_value(item);
        if (!json_is_number(item) || number < 0 || number > 0x1p63 ||
            number != (double)(uint64_t)number)
            return error_set(err, EINVAL, "%s.%s must be a whole number, not negative", field,
                             name);
        limit_set(&request->limits, spec, (uint64_t)number);
    }
    return 0;
}

static int parse_code(const char *field, json_t *value, RunRequest *request, Error *err)
{
    return to_buffer(field, value, &request->code, err);
}

static int parse_stdin(const char *field, json_t *value, RunRequest *request, Error *err)
{
    return to_buffer(field, value, &request->stdin_bytes, err);
}

static int parse_user(const char *field, json_t *value, RunRequest *request, Error *err)
{
    return to_owned_text(field, value, &request->user, err);
}

static int parse_task_id(const char *field, json_t *value, RunRequest *request, Error *err)
{
    return to_owned_text(field, value, &request->task_id, err);
}

static int parse_language(const char *field, json_t *value, RunRequest *request, Error *err)
{
    int choice = to_choice(field, value, language_names, err);

    if (choice >= 0)
        request->language = (Language)choice;
    return choice;
}

static int parse_layout(const char *field, json_t *value, RunRequest *request, Error *err)
{
    int choice = to_choice(field, value, layout_names, err);

    if (choice >= 0)
        request->layout = (Layout)choice;
    return choice;
}

static int parse_stream(const char *field, json_t *value, RunRequest *request, Error *err)
{
    request->stream = json_is_true(value);
    return json_is_boolean(value) ? 0 : wrong_type(field, "true or false", err);
}

/* A field with no parser is reserved. */
static const struct {
    const char *name;
    FieldParser parse;
} fields[] = {
    { "code", parse_code },       { "language", parse_language },
    { "stdin", parse_stdin },     { "args", parse_args },
    { "env", parse_env },         { "inputs", parse_inputs },
    { "limits", parse_limits },   { "layout", parse_layout },
    { "user", parse_user },       { "task_id", parse_task_id },
    { "stream", parse_stream },   { "environment", parse_environment },
    { "network", parse_network }, { "allowed_modules", parse_modules },
    { "expect", NULL },           { "working_dir", parse_working_dir },
};

int request_parse_field(const char *name, json_t *value, RunRequest *request, Error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        if (strcmp(fields[i].name, name) != 0)
            continue;
        if (json_is_null(value))
            return 0;
        return fields[i].parse ? fields[i].parse(name, value, request, err) : not_built(name, err);
    }
    return error_set(err, EINVAL, "%.100s is not a field of a run request", name);
}

int request_parse(Bytes text, RunRequest *request, Error *err)
{
    json_auto_t *root = NULL;
    const char *name;
    json_t *value;

    if (json_parse_request(text, &root, err) < 0)
        return error_return(err);

    json_object_foreach (root, name, value) {
        if (request_parse_field(name, value, request, err) < 0)
            return error_return(err);
    }
    return request->code.data ? 0 : error_set(err, EINVAL, "code is required, as a string");
}
