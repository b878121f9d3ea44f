/* The files of a form, which are its parts named "file", one after another in one LargeBody. */
#pragma once

#include "http/multipart.h"

typedef struct FormFile {
    char *name;
    uint64_t offset; /* in the content */
    uint64_t bytes;
} FormFile;

/* All zeroes, but for the first three, is empty. It must stay where it is. */
typedef struct FormFiles {
    LargeBody content;
    int (*on_field)(void *context, const MultipartChunk *chunk, Error *err); /* optional */
    void *context;
    FormFile *items;
    size_t count;
    Multipart form;
    Error failure; /* within the form */
} FormFiles;

int form_files_begin(FormFiles *files, const HttpRequest *http, Error *err);
int form_files_add(FormFiles *files, Bytes bytes, Error *err);

/* A form with no file is refused. */
int form_files_end(FormFiles *files, Error *err);

/* Those three, for the request's `large_body`, which is then freed. */
int form_files_read(FormFiles *files, HttpRequest *http, Error *err);

void form_files_free(FormFiles *files);
