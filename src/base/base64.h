/* Standard base64, with padding; and the kind for URLs, without. */
#pragma once

#include <jansson.h>

#include "base/bytes.h"

/* Skips white space. Returns false for anything else that does not belong. */
bool base64_append_decoded(Buffer *out, Bytes text);

/* This one skips nothing. */
bool base64url_append_decoded(Buffer *out, Bytes text);

json_t *base64_to_json(Bytes bytes);
