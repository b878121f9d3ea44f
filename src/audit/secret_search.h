/*
 * Finds secrets in a text: as they are, escaped, or in base64, whole or line by line. The time is
 * linear in the text.
 */
#pragma once

#include "audit/secret_fragments.h"
#include "base/strlist.h"

/* How much of a secret, or of one of its lines, has to be there. */
typedef enum Extent {
    EXTENT_WHOLE,     /* and not in base64, which takes most of the time */
    EXTENT_BEGINNING, /* its first 12 bytes will do */
    EXTENT_ANY_PART,  /* so will any 16, or 4 of either end beside a cut */
} Extent;

/* Takes about 12 bytes for each byte of the values. */
void secret_search_prepare(const StrList *values, Fragments *ret_fragments);

/* Whether there is any. `marks`, unless NULL, has a byte for each of the text: 1 if secret. */
bool secret_search(const Fragments *fragments, Bytes text, Extent extent, char *marks);
