/*
 * Writes JSON that has long strings.
 *
 * jansson takes 12 ms to write each MiB of a string, and a run's output is a string. This gives the
 * same bytes as its compact form, and leaves numbers and keywords to it.
 */
#pragma once

#include <jansson.h>

#include "base/bytes.h"

/* Its strings must be UTF-8, as all are that jansson or base/json.h has made. */
void json_write(Buffer *text, json_t *value);
