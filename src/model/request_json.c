#include "model/request_json.h"

#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"

static int read_base64(const char *place, json_t *value, void *out, Error *err)
{
    if (!json_is_string(value))
        return field_refuse(place, "a string", err);

    if (!base64_append_decoded(out, json_to_bytes(value)))
        return field_refuse(place, "standard base64, with padding", err);
    return 0;
}

/* Whatever is no id is looked up as one that no file has. */
static int read_file_id(const char *place, json_t *value, void *id, Error *err)
{
    if (!json_is_string(value))
        return field_refuse(place, "a string", err);
    if (!id_parse(json_string_value(value), id) ||
        json_string_length(value) != strlen(((Id *)id)->text))
        *(Id *)id = id_new();
    return 0;
}

typedef struct InputFields {
    char *name;
    Buffer content;
    char *url;
    Id file_id;
} InputFields;

static void input_fields_free(InputFields *given)
{
    free(given->name);
    buffer_free(&given->content);
    free(given->url);
}

static int read_input(const char *place, json_t *object, void *target, Error *err)
{
    static const Field fields[] = {
        { "name", field_text, offsetof(InputFields, name), true },
        { "text", field_buffer, offsetof(InputFields, content), false },
        { "base64", read_base64, offsetof(InputFields, content), false },
        { "url", field_text, offsetof(InputFields, url), false },
        { "file_id", read_file_id, offsetof(InputFields, file_id), false },
        { 0 },
    };
    AUTO(input_fields_free) InputFields given = { 0 };
    RunRequest *request = target;
    int contents = 0;

    if (field_object(place, object, fields, &given, err) < 0)
        return error_return(err);
    for (const Field *field = fields + 1; field->name; field++)
        contents += json_is_string(json_object_get(object, field->name));
    if (contents != 1)
        return error_set(err, ERROR_INVALID,
                         "%s needs exactly one of text, base64, file_id and url", place);

    Input *input = ARRAY_PUSH(request->inputs, request->input_count);
    if (given.url)
        *input = (Input){ .kind = INPUT_URL, .download.url = TAKE_PTR(given.url) };
    else if (*given.file_id.text)
        *input = (Input){ .kind = INPUT_STORED, .file_id = given.file_id };
    else
        input_set_content(input, &given.content);
    input->name = TAKE_PTR(given.name);
    return 0;
}

int request_read_inputs(const char *place, json_t *value, void *request, Error *err)
{
    return field_each(place, value, read_input, request, err);
}

int request_read_network(const char *place, json_t *value, void *request, Error *err)
{
    static const Field fields[] = {
        { "allow", field_list, offsetof(RunRequest, allowed_hosts), false },
        { "endpoints", field_list, offsetof(RunRequest, endpoints), false },
        { 0 },
    };

    return field_object(place, value, fields, request, err);
}

int request_read_limits(const char *place, json_t *value, void *limits, Error *err)
{
    Field fields[LIMIT_COUNT + 1] = { { 0 } };

    for (size_t i = 0; i < LIMIT_COUNT; i++)
        fields[i] = (Field){ limit_specs[i].name, field_count, limit_specs[i].offset, false };
    return field_object(place, value, fields, limits, err);
}

static int read_working_dir(const char *place, json_t *value, void *folder, Error *err)
{
    if (json_is_string(value) && json_string_length(value) == 0)
        return 0;
    return field_text(place, value, folder, err);
}

static int read_env(const char *place, json_t *value, void *env, Error *err)
{
    const char *name;
    json_t *item;

    if (!json_is_object(value))
        return field_refuse(place, "an object of strings", err);

    json_object_foreach (value, name, item) {
        AUTO_FREE char *inner = alloc_printf("%s.%.100s", place, name);
        AUTO_FREE char *text = NULL;
        if (*name == '\0' || strchr(name, '='))
            return error_set(err, ERROR_INVALID, "%s: a name can't be empty or contain \"=\"",
                             inner);
        if (field_text(inner, item, &text, err) < 0)
            return error_return(err);
        strlist_adopt(env, alloc_printf("%s=%s", name, text));
    }
    return 0;
}

static int read_language(const char *place, json_t *value, void *request, Error *err)
{
    AUTO_FREE char *name = NULL;

    if (field_text(place, value, &name, err) < 0)
        return error_return(err);
    request_set_language(request, name);
    return 0;
}

static int read_accepted(const char *place, json_t *value, void *accepts_source, Error *err)
{
    *(bool *)accepts_source = true;
    return field_choice(place, value, WORDS("source"), err) < 0 ? error_return(err) : 0;
}

static int read_accept(const char *place, json_t *value, void *accepts_source, Error *err)
{
    return field_each(place, value, read_accepted, accepts_source, err);
}

static int read_layout(const char *place, json_t *value, void *layout, Error *err)
{
    return field_enum(place, value, layout_names, layout, err);
}

static const Field run_fields[] = {
    { "code", field_buffer, offsetof(RunRequest, code), true },
    { "language", read_language, 0, false },
    { "stdin", field_buffer, offsetof(RunRequest, stdin_bytes), false },
    { "args", field_list, offsetof(RunRequest, args), false },
    { "env", read_env, offsetof(RunRequest, env), false },
    { "inputs", request_read_inputs, 0, false },
    { "limits", request_read_limits, offsetof(RunRequest, limits), false },
    { "layout", read_layout, offsetof(RunRequest, layout), false },
    { "environment", field_text, offsetof(RunRequest, environment), false },
    { "working_dir", read_working_dir, offsetof(RunRequest, working_dir), false },
    { "packages", field_list, offsetof(RunRequest, packages), false },
    { "accept", read_accept, offsetof(RunRequest, accepts_source), false },
    { "allowed_modules", field_list, offsetof(RunRequest, allowed_modules), false },
    { "network", request_read_network, 0, false },
    { "tools", tool_set_read, offsetof(RunRequest, tools), false },
    { "expect", expect_read, offsetof(RunRequest, expect), false },
    { "user", field_text, offsetof(RunRequest, user), false },
    { "task_id", field_text, offsetof(RunRequest, task_id), false },
    { "stream", field_switch, offsetof(RunRequest, stream), false },
    { 0 },
};

int request_parse_field(const char *name, json_t *value, void *request, Error *err)
{
    const Field *field = run_fields;

    while (field->name && strcmp(field->name, name) != 0)
        field++;
    if (!field->name)
        return error_set(err, ERROR_INVALID, "%.100s is not a field of a run request", name);
    return json_is_null(value) ? 0 : field->read(name, value, (char *)request + field->offset, err);
}

int request_parse(Bytes text, RunRequest *request, Error *err)
{
    json_auto_t *root = NULL;

    if (json_parse_request(text, &root, err) < 0)
        return error_return(err);
    return field_object("", root, run_fields, request, err);
}
