/* What Open WebUI asks before it has a user: the features, the tools and the system prompt. */
#include "api/compat/open_terminal/routes.h"
#include "base/install.h"
#include "mcp/tool_descriptions.h"

Reply open_terminal_config(HttpRequest *http)
{
    return http_send_json(http, MHD_HTTP_OK,
                          json_pack("{s{sb sb sb}}", "features", "terminal", false, "notebooks",
                                    false, "system", true));
}

Reply open_terminal_tools(HttpRequest *http)
{
    AUTO(buffer_free) Buffer text = { 0 };
    Error err;

    if (install_read_runtime(http->config->install_folder, "open_terminal/tools.json", &text,
                             &err) < 0)
        return http_fail(http, &err);
    return http_send_bytes(http, MHD_HTTP_OK, buffer_bytes(&text), "application/json");
}

Reply open_terminal_prompt(HttpRequest *http)
{
    const Tenant *tenant = tenants_find(&http->config->tenants, http->tenant);
    AUTO(request_free) RunRequest request = request_new();
    AUTO(inventory_free) Inventory inventory = { 0 };
    AUTO(buffer_free) Buffer text = { 0 };
    Error err;

    http_set_caller(http, &request);
    request.language = LANGUAGE_BASH;
    runner_add_default_hosts(http->runner, &request);
    if (runner_validate(http->runner, &request, &inventory, &err) < 0 ||
        install_read_runtime(http->config->install_folder, "open_terminal/prompt.txt", &text,
                             &err) < 0)
        return http_fail(http, &err);
    mcp_describe_contents(&text, tenant, &request.allowed_hosts, &inventory);
    return http_send_json(http, MHD_HTTP_OK,
                          json_pack("{so}", "prompt", json_from_bytes(buffer_bytes(&text))));
}
