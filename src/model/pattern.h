/* Regular expressions as JSON Schema has them, on PCRE2, with a bound on the work. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"

bool pattern_is_valid(Bytes pattern);

/* Returns 1 if it is found in the text, 0 if not, and -1 if *steps_left were too few to tell. */
int pattern_search(Bytes pattern, Bytes text, uint64_t *steps_left);
