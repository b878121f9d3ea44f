/* A file that arrives as a request's body, raw or as a form, and goes to the store as it comes. */
#pragma once

#include "http/request.h"

/* `announced_bytes` is 0 if it is unknown. */
int upload_begin(HttpRequest *http, uint64_t announced_bytes, Error *err);
int upload_add(Upload *upload, Bytes chunk, Error *err);
int upload_finish(Upload *upload, const StoredFile **ret_file, Error *err);

/* Unless it was finished, nothing is left of it. */
void upload_free(Upload *upload);
