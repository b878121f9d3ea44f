/* /v1/files. */
#include <ctype.h>
#include <string.h>

#include "api/routes.h"
#include "base/path.h"

/* A plain stand-in for old clients, then the real name as RFC 8187 encodes it. */
static char *disposition_of(const char *name)
{
    Buffer plain = { 0 };
    AUTO(buffer_free) Buffer encoded = { 0 };

    buffer_printf(&plain, "attachment; filename=\"");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        bool safe = isalnum(*c) || strchr("-._", *c);
        buffer_printf(&plain, "%c", safe ? *c : '_');
        buffer_printf(&encoded, safe ? "%c" : "%%%02X", *c);
    }
    buffer_printf(&plain, "\"; filename*=UTF-8''%s", buffer_bytes(&encoded).data);
    return buffer_take(&plain);
}

Reply files_download(Exchange *exchange)
{
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO_CLOSE int fd = -1;
    Error err;

    if (store_open_file(runner_store(exchange->runner), exchange->tenant, &exchange->id, &file, &fd,
                        &err) < 0)
        return exchange_refuse_lookup(exchange, &err);

    struct MHD_Response *response = MHD_create_response_from_fd64(file.bytes, fd);
    if (!response)
        return MHD_NO;
    TAKE_FD(fd);

    AUTO_FREE char *disposition = disposition_of(path_base(file.name));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition);
    return exchange_send(exchange, MHD_HTTP_OK, response, file.media_type);
}
