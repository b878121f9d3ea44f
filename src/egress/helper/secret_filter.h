/*
 * Takes keys out of a stream: as they are, in another case, in base64, and escaped for a URL or for
 * JSON. Only whole ones, or code that has its guesses echoed could learn a key letter by letter.
 */
#pragma once

#include "base/strlist.h"

#define SECRET_FILTER_PLACEHOLDER "[redacted]"

typedef struct SecretFilter {
    const StrList *secrets; /* none is empty or has a line break */
    Buffer held;
} SecretFilter;

/* Adds each key, and its forms in base64. */
void secret_filter_add_keys(StrList *secrets, const StrList *keys);

/*
 * Appends what can be passed on. The end of an unfinished line is held back whether or not it could
 * begin a secret: else the delay would tell a program whether it had guessed the next letter.
 */
void secret_filter_feed(SecretFilter *filter, Bytes bytes, Buffer *out);

/* Appends the rest, once the stream is complete. */
void secret_filter_finish(SecretFilter *filter, Buffer *out);

/* Both, for a text that is all there. */
void secret_filter_whole(const StrList *secrets, Bytes text, Buffer *out);

void secret_filter_free(SecretFilter *filter);
