#include "api/compat/librechat/routes.h"

#include "base/alloc.h"

static json_t *error_body(unsigned status, const char *message)
{
    (void)status;
    return json_pack("{so}", "error", json_from_text(message));
}

/* The server's own 404 would need an API key. LibreChat uploads a file again after this one. */
static Reply not_found(HttpRequest *http)
{
    AUTO_FREE char *message = alloc_printf("there is no %.200s", http->path);

    return http_refuse(http, MHD_HTTP_NOT_FOUND, message);
}

static const Route routes[] = {
    { "POST", "/librechat/v1/exec", librechat_exec, BODY_JSON, ACCESS_JWT },
    { "POST", "/librechat/v1/exec/programmatic", librechat_exec_programmatic, BODY_JSON,
      ACCESS_JWT },
    { "POST", "/librechat/v1/upload", librechat_upload, BODY_LARGE, ACCESS_JWT },
    { "POST", "/librechat/v1/upload/batch", librechat_upload_batch, BODY_LARGE, ACCESS_JWT },
    { "GET", "/librechat/v1/download/ID/NAME", librechat_download, BODY_NONE, ACCESS_JWT },
    { "GET", "/librechat/v1/files/ID", librechat_list_files, BODY_NONE, ACCESS_JWT },
    { "DELETE", "/librechat/v1/files/ID/NAME", librechat_delete_file, BODY_NONE, ACCESS_JWT },
    { "GET", "/librechat/v1/sessions/ID/objects/NAME", librechat_describe_file, BODY_NONE,
      ACCESS_JWT },
    { "DELETE", "/librechat/v1/sessions/ID/objects/NAME", librechat_delete_file, BODY_NONE,
      ACCESS_JWT },
};

const RouteTable *librechat_choose_routes(const char *path)
{
    static const Route others[] = { { "*", "/REST", not_found, BODY_NONE, ACCESS_JWT } };
    static const RouteTable tables[] = {
        { routes, ARRAY_SIZE(routes), { http_status_of, error_body } },
        { others, ARRAY_SIZE(others), { http_status_of, error_body } },
    };

    if (!bytes_starts_with(bytes_of(path), "/librechat/"))
        return NULL;

    AUTO_FREE char *methods = router_methods(&tables[0], path);
    return *methods ? &tables[0] : &tables[1];
}
