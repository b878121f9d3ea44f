/* The one place where bytes of unknown origin become text. */
#pragma once

#include "base/bytes.h"

bool utf8_is_valid(Bytes bytes);

/* Valid, and free of the control characters that would steer a terminal or split a header. */
bool utf8_is_printable(Bytes bytes);

/* Appends `bytes`, with U+FFFD for each maximal ill-formed part, as Unicode recommends. */
void utf8_append(Buffer *out, Bytes bytes);

/* The same as a string for one line of a terminal: a control character becomes a space. */
char *utf8_printable(Bytes bytes);

/* As much of that as fits in an array, cut between characters. */
void utf8_copy_printable(char *array, size_t size, Bytes bytes);

/* The first character of text that is not empty, or as much of one as is well-formed. */
Bytes utf8_first(Bytes bytes);

/* At most `size` bytes from either end, cut between characters. */
Bytes utf8_head(Bytes bytes, size_t size);
Bytes utf8_tail(Bytes bytes, size_t size);

/* Leaves out a last character that is cut short, so that the next chunk can complete it. */
Bytes utf8_complete(Bytes bytes);
