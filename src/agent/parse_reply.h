/* Takes what was asked for out of a model's reply, which may have more in it. */
#pragma once

#include "base/bytes.h"

Bytes reply_without_reasoning(Bytes reply);

/* The script, in a new string: a fenced block, or else the whole reply. */
char *reply_code(Bytes reply, bool *ret_was_fenced);

/* From its first brace to its last; empty if it has none. */
Bytes reply_object(Bytes reply);
