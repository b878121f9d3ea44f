/*
 * The cluster's binary encoding. One function describes a structure for both directions, so that
 * its writer and its reader can't disagree. What is read is hostile: each value has a bound, and
 * after the first that breaks one, all the rest read as empty.
 */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/sha256.h"
#include "base/strlist.h"

/* All zeroes is a writer. */
typedef struct Codec {
    Buffer bytes;
    bool is_reading;
    size_t position;
    bool failed;
} Codec;

/* For what will be added up, or shown as a JSON integer. */
#define CODEC_LARGE (UINT64_C(1) << 52)

Codec codec_reader(Bytes bytes);
void codec_free(Codec *codec);

/* Whether all of it was read, and was as it should be. */
bool codec_is_whole(const Codec *codec);
void codec_require(Codec *codec, bool condition);

/* An integer, an enum or a bool, from 0 to `most`. */
#define CODEC_NUMBER(codec, field, most) codec_number(codec, &(field), sizeof(field), most)
#define CODEC_FLAG(codec, field) CODEC_NUMBER(codec, field, 1)
void codec_number(Codec *codec, void *field, size_t size, uint64_t most);

/* The same for a value that is in no field. A reader gets what the writer gave. */
uint64_t codec_value(Codec *codec, uint64_t value, uint64_t most);

/* Likewise. A reader's bytes last as long as the codec. */
Bytes codec_bytes(Codec *codec, Bytes bytes, uint64_t most);

/* Reading appends to these. */
void codec_buffer(Codec *codec, Buffer *buffer, uint64_t most);
void codec_list(Codec *codec, StrList *list);
void codec_labels(Codec *codec, StrList *list, size_t most);

/* Any bytes but NUL. A label is cut to one short, printable line. Only `optional` may be NULL. */
void codec_text(Codec *codec, char **text);
void codec_optional(Codec *codec, char **text);
void codec_label(Codec *codec, char **text);

/* A label in an array. */
#define CODEC_CHARS(codec, array) codec_chars(codec, array, sizeof(array))
void codec_chars(Codec *codec, char *array, size_t size);

/* One of `words`, which NULL ends. */
void codec_word(Codec *codec, const char **word, const char *const *words);
void codec_hash(Codec *codec, Sha256 *hash);

/* Goes through an array, which a reader grows: while (codec_next(codec, i, count, most)) ... */
bool codec_next(Codec *codec, size_t index, size_t count, size_t most);
#define CODEC_ITEM(codec, items, count, index)                                                     \
    ((codec)->is_reading ? ARRAY_PUSH(items, count) : &(items)[index])
