/* Changes a text by naming a part of it, as a model does. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"

typedef struct Replacement {
    Bytes old_text;
    Bytes new_text;
    uint64_t first_line; /* to look in, from 1. Either may be 0, for no bound. */
    uint64_t last_line;
    bool may_repeat; /* or else the old text must occur once */
} Replacement;

/* On failure, the text is as it was. */
int replacement_apply(const Replacement *replacement, Buffer *text, Error *err);
