#include "model/tool_set.h"

#include <string.h>

#include "base/alloc.h"
#include "base/field.h"
#include "base/json_write.h"
#include "model/json_schema.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* Code has a tool by its name with "_" for "-" and ".", so no two may differ in that alone. */
static int read_name(const char *place, json_t *value, void *names, Error *err)
{
    AUTO_FREE char *name = NULL;

    if (field_text(place, value, &name, err) < 0)
        return error_return(err);

    bool is_valid =
        *name && strlen(name) <= MAX_TOOL_NAME_BYTES && !name[strspn(name, NAME_CHARACTERS)];
    for (char *c = name; (c = strpbrk(c, "-."));)
        *c = '_';
    if (!is_valid || bytes_starts_with(bytes_of(name), "__"))
        return field_refuse(place,
                            "1 to 128 letters, digits, \"_\", \"-\" and \".\", and not begin with "
                            "two of the last three",
                            err);
    if (strlist_has(names, name))
        return error_set(err, ERROR_INVALID, "%s: there is another tool named %s", place, name);
    strlist_add(names, name);
    return 0;
}

static int read_description(const char *place, json_t *value, void *unused, Error *err)
{
    (void)unused;
    return json_is_string(value) ? 0 : field_refuse(place, "a string", err);
}

static int read_parameters(const char *place, json_t *value, void *unused, Error *err)
{
    (void)unused;
    return json_is_object(value) ? json_schema_check(place, value, err)
                                 : field_refuse(place, "an object, which is a JSON Schema", err);
}

static int read_tool(const char *place, json_t *value, void *names, Error *err)
{
    static const Field fields[] = {
        { "name", read_name, 0, true },
        { "description", read_description, 0, false },
        { "parameters", read_parameters, 0, false },
        { 0 },
    };

    return field_object(place, value, fields, names, err);
}

int tool_set_read(const char *place, json_t *value, void *tool_set, Error *err)
{
    AUTO(strlist_free) StrList names = { 0 };
    Buffer *json = &((ToolSet *)tool_set)->json;

    if (json_array_size(value))
        json_write(json, value);
    if (json_array_size(value) > MAX_TOOLS || json->size > MAX_TOOLS_BYTES)
        return error_set(err, ERROR_INVALID, "%s has more than %d entries or 1 MiB", place,
                         MAX_TOOLS);
    return field_each(place, value, read_tool, &names, err);
}

json_t *tool_set_schemas(Bytes json)
{
    json_auto_t *tools = json_loadb(json.data, json.size, JSON_ALLOW_NUL, NULL);
    json_t *schemas = json_object();
    json_t *tool;
    size_t i;

    json_array_foreach (tools, i, tool) {
        json_t *schema = json_object_get(tool, "parameters");
        json_object_set(schemas, json_text_at(tool, "name"),
                        json_is_absent(schema) ? json_true() : schema);
    }
    return schemas;
}
