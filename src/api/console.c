/* The console's files, as console/build.mjs has made them. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "api/routes.h"
#include "base/alloc.h"
#include "base/path.h"

/* Both policies apply, so a frame can be, or become, nothing but one of the console's own files. */
#define PAGE_POLICY                                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "        \
    "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "                  \
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none', "           \
    "frame-src *:*/console/"

/* It has no origin and loads nothing. Its own policy narrows its scripts to one, by their hash. */
#define FRAME_POLICY                                                                               \
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; "                      \
    "style-src 'unsafe-inline'; img-src data:; font-src data:; base-uri 'none'; "                  \
    "form-action 'none'; frame-ancestors 'self'"

typedef struct Asset {
    const char *name;
    const char *media_type;
    const char *policy; /* or NULL for that of every reply */
} Asset;

#define HTML "text/html; charset=utf-8"

static const Asset page = { "index.html", HTML, PAGE_POLICY };

static const Asset assets[] = {
    { "console.js", "text/javascript; charset=utf-8", NULL },
    { "console.css", "text/css; charset=utf-8", NULL },
    { "icon.svg", "image/svg+xml", NULL },
    { "licenses.txt", "text/plain; charset=utf-8", NULL },
    { "markup.html", HTML, FRAME_POLICY },
    { "echarts.html", HTML, FRAME_POLICY },
    { "vega.html", HTML, FRAME_POLICY },
    { "mermaid.html", HTML, FRAME_POLICY },
    { "plotly.html", HTML, FRAME_POLICY },
    { "pdf.html", HTML, FRAME_POLICY },
};

static Reply send_asset(HttpRequest *http, const Asset *asset)
{
    AUTO_FREE char *path = alloc_printf("%s/console/%s", http->config->install_folder, asset->name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return http_refuse(
            http, MHD_HTTP_NOT_FOUND,
            "this Cloche was built without its console; `./dev build` makes that too");

    AUTO_FREE char *tag = alloc_printf("\"%lx-%lx\"", (long)st.st_size, (long)st.st_ctime);
    bool is_known = bytes_equal(bytes_of(http_header(http, MHD_HTTP_HEADER_IF_NONE_MATCH)), tag);
    struct MHD_Response *response = MHD_create_response_from_fd64((uint64_t)st.st_size, fd);
    if (!response)
        return MHD_NO;
    TAKE_FD(fd);

    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ETAG, tag);
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
    MHD_add_response_header(response, "X-DNS-Prefetch-Control", "off");
    if (asset->policy)
        MHD_add_response_header(response, "Content-Security-Policy", asset->policy);
    return http_send(http, is_known ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK, response,
                     asset->media_type);
}

Reply console_page(HttpRequest *http)
{
    return send_asset(http, &page);
}

Reply console_asset(HttpRequest *http)
{
    for (size_t i = 0; i < ARRAY_SIZE(assets); i++)
        if (strcmp(path_base(http->path), assets[i].name) == 0)
            return send_asset(http, &assets[i]);
    return http_refuse(http, MHD_HTTP_NOT_FOUND, "the console has no such file");
}
