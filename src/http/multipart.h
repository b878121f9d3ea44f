/* Reads a body of the type multipart/form-data, as it arrives. */
#pragma once

#include "http/request.h"

/* Some bytes of one part. */
typedef struct MultipartChunk {
    const char *name;
    const char *filename; /* these two may be NULL */
    const char *encoding;
    uint64_t offset; /* within the part */
    Bytes bytes;
} MultipartChunk;

typedef struct Multipart {
    bool (*on_chunk)(void *context, const MultipartChunk *chunk); /* false stops the reading */
    void *context;
    struct MHD_PostProcessor *parser; /* from its beginning to its end */
} Multipart;

bool multipart_is_form(const HttpRequest *http);

/* Each is false if the form is malformed. The last is needed even then, and may be repeated. */
bool multipart_begin(Multipart *form, const HttpRequest *http);
bool multipart_add(Multipart *form, Bytes bytes);
bool multipart_end(Multipart *form);

/* ERROR_MEDIA_TYPE unless the part's bytes are its content. */
int multipart_check_encoding(const MultipartChunk *chunk, Error *err);
