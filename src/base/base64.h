/* Standard base64, with padding. */
#pragma once

#include <jansson.h>

#include "base/bytes.h"

/* Skips white space. Returns false for anything else that does not belong. */
bool base64_append_decoded(Buffer *out, Bytes text);

json_t *base64_to_json(Bytes bytes);
