/*
 * Keeps data out of what code printed or raised, on its way to the model. No list could hold every
 * name and address, so this works the other way round: a word passes only if the model has seen it
 * already, or if it is one of the words that error messages are made of.
 *
 * Other words, and numbers of more than one digit, become shapes. E-mail addresses, phone numbers,
 * paths and keys become labels such as [phone]. In a verifier's words each number becomes #.
 */
#pragma once

#include "agent/vocabulary.h"
#include "base/error.h"
#include "check/number_key.h"

typedef struct Masker {
    Buffer seen;
    Buffer questions; /* as the user wrote them */
    Buffer error_words;
    Buffer quoted_words;
    StrList phrases;
    Vocabulary ordinary_words;
    NumberKeys computed;     /* numbers of results that no input holds: see masking_results.h */
    bool passes_all;         /* since the model may see the data */
    bool passes_numbers;     /* since there are no inputs */
    bool hides_long_numbers; /* in results too, since the inputs have phone numbers or the like */
} Masker;

int masker_load(Masker *masker, const char *install_folder, Error *err);
void masker_learn(Masker *masker, Bytes text);
void masker_free(Masker *masker);

bool masker_has_seen(const Masker *masker, Bytes word);

/*
 * Adds the keys of what a number may stand for, but not of small whole numbers, years, or what is
 * known to be computed.
 */
void masker_add_doubtful(const Masker *masker, Bytes number, bool may_be_row, NumberKeys *keys);

/* Appends an error message. Unknown words, and numbers but small counts, keep only their shape. */
void masker_scrub(const Masker *masker, Bytes text, Buffer *out);

/*
 * Appends a result, with {{N}} for each run of unknown words, each date and each doubtful number,
 * which are added to `hidden`. With `as_one`, a single unknown word hides the whole text.
 */
void masker_mask(const Masker *masker, Bytes text, bool as_one, StrList *hidden, Buffer *out);
void masker_hide(Bytes text, StrList *hidden, Buffer *out);

/*
 * Appends `text` with the words put back, or with a space for each if `hidden` is NULL. Fails on a
 * {{N}} that stands for nothing.
 */
bool masker_unmask(Bytes text, const StrList *hidden, Buffer *out);
