/* Text without its case and its spaces, for looking it up. The locale must be one of UTF-8. */
#pragma once

#include "base/bytes.h"

/* Writes a string of less than `size` bytes, or returns false. */
bool case_fold(Bytes text, char *out, size_t size);

/* The first character of text that is not empty, which it takes off. */
unsigned case_fold_next(Bytes *text);
