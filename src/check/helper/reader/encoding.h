/* Bytes as text: in the encoding of their byte order mark, else the one given, else UTF-8. */
#pragma once

#include "check/helper/reader/byte_range.h"

/* Leaves `range` as valid UTF-8 with no mark, and `encoding` named as Python would name it. */
int encoding_decode(ByteRange *range, const char **encoding, Scratch *scratch, Error *err);
