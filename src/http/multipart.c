#include "http/multipart.h"

#include <string.h>

enum { BUFFER_BYTES = 65536 };

bool multipart_is_form(const HttpRequest *http)
{
    return bytes_starts_with_any_case(bytes_of(http_header(http, MHD_HTTP_HEADER_CONTENT_TYPE)),
                                      "multipart/form-data");
}

static enum MHD_Result on_part(void *context, enum MHD_ValueKind kind, const char *key,
                               const char *filename, const char *media_type, const char *encoding,
                               const char *data, uint64_t offset, size_t size)
{
    const Multipart *form = context;
    MultipartChunk chunk = { bytes_of(key).data, filename, encoding, offset, { data, size } };

    (void)kind;
    (void)media_type;
    return form->on_chunk(form->context, &chunk) ? MHD_YES : MHD_NO;
}

/*
 * libmicrohttpd knows "boundary=" in small letters only, and takes all that follows it, a charset
 * too. It reads the header for itself, so that is where this has to be put right.
 */
static void isolate_boundary(const char *media_type)
{
    static const char label[] = "boundary=";
    char *boundary = strcasestr(media_type, label);

    if (!boundary)
        return;
    boundary = mempcpy(boundary, label, sizeof(label) - 1);

    size_t size = strcspn(boundary, ";");
    while (size && strchr(" \t", boundary[size - 1]))
        size--;
    boundary[size] = '\0';
}

bool multipart_begin(Multipart *form, const HttpRequest *http)
{
    isolate_boundary(http_header(http, MHD_HTTP_HEADER_CONTENT_TYPE));
    form->parser = MHD_create_post_processor(http->connection, BUFFER_BYTES, on_part, form);
    return form->parser != NULL;
}

bool multipart_add(Multipart *form, Bytes bytes)
{
    return MHD_post_process(form->parser, bytes.data, bytes.size) == MHD_YES;
}

bool multipart_end(Multipart *form)
{
    return !form->parser || MHD_destroy_post_processor(TAKE_PTR(form->parser)) == MHD_YES;
}

int multipart_check_encoding(const MultipartChunk *chunk, Error *err)
{
    if (chunk->encoding && strcasecmp(chunk->encoding, "binary") != 0 &&
        !strstr(chunk->encoding, "bit"))
        return error_set(err, ERROR_MEDIA_TYPE, "a part must have no Content-Transfer-Encoding");
    return 0;
}
