/*
 * Parses the long strings of a JSON text.
 *
 * jansson takes 20 ms for each MiB of a string, and a request's files are strings. So the long ones
 * are taken out of the text before it is parsed, and put into the result afterwards. One that is
 * not plainly right stays where it is, for jansson to judge.
 */
#pragma once

#include <jansson.h>

#include "base/bytes.h"
#include "base/id.h"

typedef struct LongStrings {
    Buffer rest; /* the text, with a placeholder for each; empty if there are none */
    Id mark;     /* with which a placeholder begins */
    Buffer *items;
    size_t count;
} LongStrings;

LongStrings long_strings_lift(Bytes text);

/* `value` was parsed from the rest. */
void long_strings_restore(const LongStrings *strings, json_t *value);

void long_strings_free(LongStrings *strings);

/* `text` follows an opening quote. If the string has no end, it is all of it. */
Bytes json_literal_at(Bytes text);
