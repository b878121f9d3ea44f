/*
 * Keeps data out of what code printed or raised, on its way to the model. No list could hold every
 * name and address, so this works the other way round: a word passes only if the model has seen it
 * already, or if it is one of the words that error messages are made of.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

typedef struct Masker {
    Buffer seen;
    Buffer error_words;
    Buffer quoted_words;
    StrList phrases;
    bool hides_long_numbers; /* in results too, since the inputs have phone numbers or the like */
} Masker;

int masker_load(Masker *masker, const char *install_folder, Error *err);
void masker_learn(Masker *masker, Bytes text);
void masker_free(Masker *masker);

/* Appends an error message. Unknown words, and numbers but small counts, keep only their shape. */
void masker_scrub(const Masker *masker, Bytes text, Buffer *out);

/*
 * Appends a result, with its numbers, but with {{N}} for each run of unknown words, which is added
 * to `hidden`. With `as_one`, a single unknown word hides the whole text.
 */
void masker_mask(const Masker *masker, Bytes text, bool as_one, StrList *hidden, Buffer *out);
void masker_hide(Bytes text, StrList *hidden, Buffer *out);

/*
 * Appends `text` with the words put back, or with a space for each if `hidden` is NULL. Fails on a
 * {{N}} that stands for nothing.
 */
bool masker_unmask(Bytes text, const StrList *hidden, Buffer *out);
