#include "mcp/tool_descriptions.h"

#include <string.h>

#include "base/alloc.h"
#include "mcp/ask.h"
#include "sandbox/layout.h"

/* A description is part of every prompt. Some clients cut a tool's at 2,048 characters. */
enum { MAX_LISTED_BYTES = 2000, MAX_DESCRIPTION_BYTES = 2000 };

/* Of each NAME=VALUE, only the name. */
static void add_names(Buffer *text, const char *lead, const char *prefix, const StrList *list)
{
    size_t start = text->size;

    for (size_t i = 0; i < list->count; i++) {
        if (text->size - start > MAX_LISTED_BYTES) {
            buffer_printf(text, " and %zu more", list->count - i);
            break;
        }
        buffer_printf(text, "%s%s%.*s", i ? ", " : lead, prefix, (int)strcspn(list->items[i], "="),
                      list->items[i]);
    }
    buffer_printf(text, "%s", list->count ? "." : "");
}

static void add_roots(Buffer *text, const StrList *roots)
{
    AUTO_FREE char *folders = roots && roots->count ? strlist_join(roots, ", ") : NULL;

    if (folders)
        buffer_printf(text, "\nAn input's `path` may name any file within: %s.", folders);
}

void mcp_describe_contents(Buffer *text, const Tenant *tenant, const StrList *hosts,
                           const Inventory *inventory)
{
    buffer_printf(text, "%s", hosts->count ? "" : "\nThere is no network.");
    add_names(text, "\nThe only hosts in reach: ", "", hosts);
    add_names(text, "\nRead-only folders in the sandbox: ", SANDBOX_MOUNTS "/", &tenant->mounts);
    if (inventory->python_version)
        buffer_printf(text, "\nPython is %s, with its standard library.",
                      inventory->python_version);
    add_names(text, " Installed packages: ", "", &inventory->packages);
    add_names(text, "\nInstalled npm packages: ", "", &inventory->npm_packages);
}

static int describe_sandbox(Buffer *text, const McpCaller *caller, Error *err)
{
    AUTO(request_free) RunRequest request = mcp_new_request(caller);
    AUTO(inventory_free) Inventory inventory = { 0 };
    const Tenant *tenant = tenants_find(&caller->config->tenants, caller->tenant);

    request.language = LANGUAGE_SHELL; /* which every environment has */
    if (runner_validate(caller->runner, &request, &inventory, err) < 0 ||
        limits_resolve(&request.limits, &tenant->limits, err) < 0) {
        err->kind = ERROR_FAILED;
        return error_return(err);
    }

    buffer_printf(text, "\nA run may take %s by default, and %s of memory.",
                  quantity_format(request.limits.sandbox.wall_ms, UNIT_MS).text,
                  quantity_format(request.limits.sandbox.memory_bytes, UNIT_BYTES).text);
    mcp_describe_contents(text, tenant, &request.allowed_hosts, &inventory);
    add_names(text, "\n`packages` can add: ", "", &tenant->allowed_packages);
    return 0;
}

static json_t *properties_of(const json_t *schema)
{
    return json_object_get(schema, "properties");
}

static json_t *list_languages(const RunConfig *config)
{
    AUTO(strlist_free) StrList names = defined_languages_all_names(&config->languages);

    return json_from_list(&names);
}

static void add_to_description(json_t *described, Bytes more)
{
    AUTO(buffer_free) Buffer text = { 0 };

    buffer_printf(&text, "%s", json_text_at(described, "description"));
    buffer_append(&text, more);
    json_object_set_new(described, "description", json_from_bytes(buffer_bytes(&text)));
}

/* What is too long for a tool's description goes on in that of its first argument. */
static void move_overflow(json_t *tool, json_t *arguments)
{
    Bytes whole = bytes_of(json_text_at(tool, "description"));
    void *first = json_object_iter(arguments);

    if (whole.size <= MAX_DESCRIPTION_BYTES)
        return;

    int kept = (int)((const char *)memrchr(whole.data, ' ', MAX_DESCRIPTION_BYTES) - whole.data);
    AUTO_FREE char *start =
        alloc_printf("%.*s (continued under `%s`)", kept, whole.data, json_object_iter_key(first));
    AUTO_FREE char *rest = alloc_printf("\nContinued:%s", whole.data + kept);
    add_to_description(json_object_iter_value(first), bytes_of(rest));
    json_object_set_new(tool, "description", json_from_text(start));
}

static void complete(json_t *tool, const McpCaller *caller, Bytes sandbox)
{
    json_t *arguments = properties_of(json_object_get(tool, "inputSchema"));
    json_t *input = properties_of(json_object_get(json_object_get(arguments, "inputs"), "items"));
    AUTO(buffer_free) Buffer text = { 0 };

    if (json_object_get(arguments, "session") && !input)
        return; /* it takes no file of the user's */
    add_roots(&text, caller->roots);
    if (json_object_get(arguments, "code"))
        buffer_append(&text, sandbox);
    add_to_description(tool, buffer_bytes(&text));
    if (json_object_get(arguments, "language"))
        json_object_set_new(json_object_get(arguments, "language"), "enum",
                            list_languages(caller->config));

    /* A model is not offered what would only be refused. */
    if (!caller->roots || caller->roots->count == 0)
        json_object_del(input ? input : arguments, "path");
    if (!tenants_find(&caller->config->tenants, caller->tenant)->allowed_packages.count)
        json_object_del(arguments, "packages");
    move_overflow(tool, arguments);
}

json_t *mcp_describe_tools(const McpCaller *caller, Error *err)
{
    AUTO_FREE char *path =
        alloc_printf("%s/runtime/prompts/tools.json", caller->config->install_folder);
    AUTO(buffer_free) Buffer sandbox = { 0 };
    json_auto_t *tools = json_load_file(path, 0, NULL);

    if (!tools) {
        error_format(err, ERROR_FAILED, 0, "%s is missing or damaged", path);
        return NULL;
    }
    if (describe_sandbox(&sandbox, caller, err) < 0)
        return NULL;
    for (size_t i = json_array_size(tools); i-- > 0;) {
        json_t *tool = json_array_get(tools, i);

        if (strcmp(json_text_at(tool, "name"), "ask") == 0 && !mcp_can_ask(caller))
            json_array_remove(tools, i);
        else
            complete(tool, caller, buffer_bytes(&sandbox));
    }
    return json_incref(tools);
}
