#include "mcp/tool_result.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/json_write.h"
#include "mcp/images.h"
#include "mcp/resources.h"
#include "model/result_json.h"

enum {
    MAX_RESULT_BYTES = 19500, /* of its text and its structured content together, as JSON */
    MIN_TEXT_BYTES = 64,      /* no id or hash is ever cut */
    MAX_RUN_ITEMS = 40,
    MAX_TABLE_ITEMS = 1000,
};

typedef struct Bounds {
    size_t text_bytes;
    size_t items;
} Bounds;

json_t *mcp_text_result(Bytes text, bool is_error)
{
    return json_pack("{s[{ss so}] sb}", "content", "type", "text", "text", json_from_bytes(text),
                     "isError", is_error);
}

/* A copy. Beside a list NAME that has been cut, NAME_omitted says by how many. */
static json_t *shorten(json_t *value, Bounds bounds)
{
    AUTO(buffer_free) Buffer text = { 0 };
    const char *name;
    json_t *member;

    if (json_is_string(value) && result_excerpt(json_to_bytes(value), bounds.text_bytes, &text))
        return json_from_bytes(buffer_bytes(&text));
    if (!json_is_array(value) && !json_is_object(value))
        return json_incref(value);

    json_t *copy = json_is_array(value) ? json_array() : json_object();
    for (size_t i = 0; i < MIN(json_array_size(value), bounds.items); i++)
        json_array_append_new(copy, shorten(json_array_get(value, i), bounds));
    json_object_foreach (value, name, member) {
        json_object_set_new(copy, name, shorten(member, bounds));
        if (json_array_size(member) > bounds.items) {
            AUTO_FREE char *note = alloc_printf("%s_omitted", name);
            json_object_set_new(copy, note,
                                json_integer((json_int_t)(json_array_size(member) - bounds.items)));
        }
    }
    return copy;
}

typedef void (*Renderer)(Buffer *text, json_t *brief);

/* Tightens the bounds until it fits. An operator who asks for longer excerpts gets room for them.
 */
static json_t *fit(json_t *whole, Bounds bounds, Renderer as_text)
{
    size_t room = bounds.text_bytes > MCP_EXCERPT_BYTES ? SIZE_MAX : MAX_RESULT_BYTES;

    for (;;) {
        AUTO(buffer_free) Buffer text = { 0 };
        json_t *shorter = shorten(whole, bounds);

        as_text(&text, shorter);

        AUTO_FREE char *both =
            json_to_line(json_pack("[oO]", json_from_bytes(buffer_bytes(&text)), shorter));
        if (strlen(both) <= room || (bounds.text_bytes == MIN_TEXT_BYTES && bounds.items == 1))
            return shorter;
        json_decref(shorter);
        bounds = (Bounds){ MAX(bounds.text_bytes * 3 / 4, MIN_TEXT_BYTES),
                           MAX(bounds.items * 3 / 4, 1) };
    }
}

json_t *mcp_table_result(json_t *table)
{
    AUTO(buffer_free) Buffer text = { 0 };
    json_auto_t *whole = table;
    json_t *brief = fit(whole, (Bounds){ MCP_EXCERPT_BYTES, MAX_TABLE_ITEMS }, json_write);

    json_write(&text, brief);

    json_t *reply = mcp_text_result(buffer_bytes(&text), false);
    json_object_set_new(reply, "structuredContent", brief);
    return reply;
}

static bool is_blank(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) ||
           (json_is_array(value) && !json_array_size(value)) ||
           (json_is_string(value) && !json_string_length(value));
}

static size_t depth_of(const json_t *file)
{
    size_t depth = 0;

    for (Bytes rest = bytes_of(json_text_at(file, "name")); bytes_seek(&rest, "/");)
        depth++;
    return depth;
}

/* So that a tree of libraries does not crowd out the report beside it. */
static json_t *shallowest_first(const json_t *files)
{
    json_t *sorted = json_array();

    for (size_t depth = 0; json_array_size(sorted) < json_array_size(files); depth++)
        for (size_t i = 0; i < json_array_size(files); i++)
            if (depth_of(json_array_get(files, i)) == depth)
                json_array_append(sorted, json_array_get(files, i));
    return sorted;
}

static void drop_passed(json_t *checks)
{
    for (size_t i = json_array_size(checks); i-- > 0;)
        if (json_is_true(json_object_get(json_array_get(checks, i), "passed")))
            json_array_remove(checks, i);
}

/* The fields that a model can act on. The record has the others. */
static json_t *select_fields(const RunResult *result)
{
    const char *const *always =
        WORDS("run_id", "outcome", "next", "message", "exit_code", "stdout_excerpt",
              "stderr_excerpt", "artifacts", "value", "rolled_back", "session_lost");
    const char *const *never = WORDS("stdout_bytes", "stderr_bytes", "environment", "isolation",
                                     "resource_usage", "connections", "added_packages");
    json_t *fields = result_to_json(result);
    const char *name;
    json_t *value;
    void *next;

    drop_passed(json_object_get(fields, "checks"));
    if (result->outputs.artifacts.count > MAX_RUN_ITEMS)
        json_object_set_new(fields, "artifacts",
                            shallowest_first(json_object_get(fields, "artifacts")));
    if (result->verified_by == VERIFIED_BY_NONE) {
        json_object_del(fields, "verified_by");
        json_object_del(fields, "unchecked");
    }
    json_object_foreach_safe (fields, next, name, value)
        if (bytes_equal_any(bytes_of(name), never) ||
            (is_blank(value) && !bytes_equal_any(bytes_of(name), always)))
            json_object_del(fields, name);
    return fields;
}

static void add_line(Buffer *text, json_t *value)
{
    if (json_is_string(value))
        buffer_append(text, json_to_bytes(value));
    else
        json_write(text, value);
    buffer_printf(text, "%s", bytes_ends_with(buffer_bytes(text), "\n") ? "" : "\n");
}

static void add_field(Buffer *text, const char *name, json_t *value)
{
    buffer_printf(text, "%s:%c", name, json_is_array(value) ? '\n' : ' ');
    if (!json_is_array(value))
        add_line(text, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_t *item = json_array_get(value, i);

        if (strcmp(name, "artifacts") == 0)
            buffer_printf(text, "%s (%jd bytes) " MCP_FILES "%s\n", json_text_at(item, "name"),
                          (intmax_t)json_integer_value(json_object_get(item, "bytes")),
                          json_text_at(item, "file_id"));
        else
            add_line(text, item);
    }
}

/* What the program itself wrote comes last, so that it can't pass for the outcome. */
static void render(Buffer *text, json_t *brief)
{
    static const char *const last[] = { "answer", "value", "stdout_excerpt", "stderr_excerpt",
                                        NULL };
    const char *name;
    json_t *value;

    json_object_foreach (brief, name, value)
        if (!is_blank(value) && !bytes_equal_any(bytes_of(name), last) &&
            !bytes_equal_any(bytes_of(name), WORDS("exit_code", "error", "step")))
            add_field(text, name, value);
    for (const char *const *field = last; *field; field++) {
        if (!json_string_length(value = json_object_get(brief, *field)))
            continue;
        buffer_printf(text, "%.*s:\n", (int)strcspn(*field, "_"), *field);
        add_line(text, value);
    }
}

json_t *mcp_task_result(const json_t *task)
{
    AUTO(buffer_free) Buffer text = { 0 };
    json_auto_t *whole = json_object();
    const char *const *names =
        WORDS("task_id", "status", "verified_by", "unverified_because", "artifacts", "answer");

    for (const char *const *name = names; *name; name++)
        json_object_set(whole, *name, json_object_get(task, *name));

    json_t *brief = fit(whole, (Bounds){ MCP_EXCERPT_BYTES, MAX_RUN_ITEMS }, render);
    render(&text, brief);

    json_t *reply = mcp_text_result(buffer_bytes(&text), !is_blank(json_object_get(task, "error")));
    json_object_set_new(reply, "structuredContent", brief);
    return reply;
}

json_t *mcp_run_result(const McpCaller *caller, const RunResult *result)
{
    AUTO(buffer_free) Buffer text = { 0 };
    json_auto_t *images = json_array();
    json_auto_t *whole = select_fields(result);
    size_t unshown = mcp_add_images(caller, &result->outputs, images);

    if (unshown)
        json_object_set_new(whole, "images_not_shown", json_integer((json_int_t)unshown));

    json_t *brief =
        fit(whole, (Bounds){ MAX(result->limits.excerpt_bytes, MCP_EXCERPT_BYTES), MAX_RUN_ITEMS },
            render);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        if (!json_equal(json_object_get(brief, result_excerpt_fields[stream]),
                        json_object_get(whole, result_excerpt_fields[stream])))
            json_object_set_new(brief, "truncated", json_true());
    render(&text, brief);

    json_t *reply = mcp_text_result(buffer_bytes(&text), result->outcome == OUTCOME_SYSTEM_ERROR);
    json_array_extend(json_object_get(reply, "content"), images);

    /* Some clients show a model nothing else where there is structured content. */
    if (json_array_size(images))
        json_object_set_new(reply, "_meta", json_pack("{so}", "cloche/result", brief));
    else
        json_object_set_new(reply, "structuredContent", brief);
    return reply;
}
