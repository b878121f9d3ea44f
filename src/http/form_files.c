#include "http/form_files.h"

#include <string.h>

#include "base/alloc.h"

enum { MAX_FILES = 1000, BLOCK_BYTES = 65536 };

static bool on_chunk(void *context, const MultipartChunk *chunk)
{
    FormFiles *files = context;
    FormFile *last = files->count ? &files->items[files->count - 1] : NULL;
    const char *name = bytes_of(chunk->filename).data;

    if (files->failure.kind || multipart_check_encoding(chunk, &files->failure) < 0)
        return false;
    if (strcmp(chunk->name, "file") != 0)
        return !files->on_field || files->on_field(files->context, chunk, &files->failure) == 0;
    if (!last || chunk->offset != last->bytes || strcmp(last->name, name) != 0) {
        last = ARRAY_PUSH(files->items, files->count);
        *last = (FormFile){ alloc_string(name), .offset = files->content.size };
    }
    last->bytes += chunk->bytes.size;
    return files->count <= MAX_FILES &&
           large_body_add(&files->content, chunk->bytes, &files->failure) == 0;
}

static int refuse_form(const FormFiles *files, Error *err)
{
    if (!files->failure.kind)
        return error_set(err, ERROR_INVALID,
                         "the form is malformed, or has no file, or more than %d", MAX_FILES);
    *err = files->failure;
    return error_return(err);
}

int form_files_begin(FormFiles *files, const HttpRequest *http, Error *err)
{
    files->form = (Multipart){ on_chunk, files, NULL };
    return multipart_is_form(http) && multipart_begin(&files->form, http) ? 0
                                                                          : refuse_form(files, err);
}

int form_files_add(FormFiles *files, Bytes bytes, Error *err)
{
    return !bytes.size || multipart_add(&files->form, bytes) ? 0 : refuse_form(files, err);
}

int form_files_end(FormFiles *files, Error *err)
{
    return multipart_end(&files->form) && !files->failure.kind && files->count
               ? 0
               : refuse_form(files, err);
}

int form_files_read(FormFiles *files, HttpRequest *http, Error *err)
{
    AUTO(buffer_free) Buffer room = { 0 };
    Bytes bytes;

    if (form_files_begin(files, http, err) < 0)
        return error_return(err);
    for (uint64_t offset = 0; offset < http->large_body.size; offset += bytes.size)
        if (large_body_read(&http->large_body, offset, BLOCK_BYTES, &room, &bytes, err) < 0 ||
            form_files_add(files, bytes, err) < 0)
            return error_return(err);
    large_body_free(&http->large_body);
    return form_files_end(files, err);
}

void form_files_free(FormFiles *files)
{
    multipart_end(&files->form);
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].name);
    free(files->items);
    large_body_free(&files->content);
}
