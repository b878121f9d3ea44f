/*
 * Values as bytes. One function describes a structure for both directions, so that its writer and
 * its reader can't disagree. What is read is hostile: each value has a bound, and after the first
 * that breaks one, all the rest read as empty.
 */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/sha256.h"
#include "base/strlist.h"

/* All zeroes is one to write to. */
typedef struct Wire {
    Buffer bytes;
    bool is_reading;
    size_t position;
    bool failed;
} Wire;

/* For what will be added up, or shown as a JSON integer. */
#define WIRE_LARGE (UINT64_C(1) << 52)

Wire wire_reader(Bytes bytes);
void wire_free(Wire *wire);

/* Whether all of it was read, and was as it should be. */
bool wire_is_whole(const Wire *wire);
void wire_require(Wire *wire, bool condition);

/* An integer, an enum or a bool, from 0 to `most`. */
#define WIRE_NUMBER(wire, field, most) wire_number(wire, &(field), sizeof(field), most)
#define WIRE_FLAG(wire, field) WIRE_NUMBER(wire, field, 1)
void wire_number(Wire *wire, void *field, size_t size, uint64_t most);

/* The same for a value that is in no field. A reader gets what the writer gave. */
uint64_t wire_value(Wire *wire, uint64_t value, uint64_t most);

/* Likewise. A reader's bytes last as long as the wire. */
Bytes wire_bytes(Wire *wire, Bytes bytes, uint64_t most);

/* Reading appends to these. */
void wire_buffer(Wire *wire, Buffer *buffer, uint64_t most);
void wire_list(Wire *wire, StrList *list);
void wire_labels(Wire *wire, StrList *list, size_t most);

/* Any bytes but NUL. A label is short and is made one printable line. Only `optional` may be NULL.
 */
void wire_text(Wire *wire, char **text);
void wire_optional(Wire *wire, char **text);
void wire_label(Wire *wire, char **text);

/* A label in an array. */
#define WIRE_CHARS(wire, array) wire_chars(wire, array, sizeof(array))
void wire_chars(Wire *wire, char *array, size_t size);

/* One of `words`, which NULL ends. */
void wire_word(Wire *wire, const char **word, const char *const *words);
void wire_hash(Wire *wire, Sha256 *hash);

/* Goes through an array, which a reader grows: while (wire_next(wire, i, count, most)) ... */
bool wire_next(Wire *wire, size_t index, size_t count, size_t most);
#define WIRE_ITEM(wire, items, count, index)                                                       \
    ((wire)->is_reading ? ARRAY_PUSH(items, count) : &(items)[index])
