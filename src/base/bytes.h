/* Bytes are a pointer and a length: a borrowed view (Bytes) or a growing, owned one (Buffer). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"

typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

/* All zeroes is empty. `data` is otherwise followed by a NUL that `size` leaves out. */
typedef struct Buffer {
    char *data;
    size_t size;
    size_t capacity;
} Buffer;

// clang-format off
#define BYTES(literal) { (literal), sizeof(literal) - 1 }
// clang-format on

/* A list of strings that NULL ends. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

Bytes bytes_of(const char *text);
Bytes bytes_head(Bytes bytes, size_t size);
Bytes bytes_tail(Bytes bytes, size_t size);
Bytes bytes_skip(Bytes bytes, size_t size);
Bytes bytes_trim(Bytes bytes);
bool bytes_same(Bytes a, Bytes b);
int bytes_compare(Bytes a, Bytes b); /* as strcmp() does */
bool bytes_equal(Bytes bytes, const char *text);
bool bytes_equal_any(Bytes bytes, const char *const *texts); /* NULL ends the list */
bool bytes_starts_with(Bytes bytes, const char *prefix);
bool bytes_starts_with_any_case(Bytes bytes, const char *prefix);
bool bytes_ends_with(Bytes bytes, const char *suffix);
bool bytes_contains(Bytes bytes, const char *needle);
bool bytes_contains_any(Bytes bytes, const char *const *needles); /* NULL ends the list */
size_t bytes_leading_digits(Bytes bytes);
char *bytes_to_string(Bytes bytes);

/* Moves *rest past the next `needle`. Without one, returns false and changes nothing. */
bool bytes_seek(Bytes *rest, const char *needle);

/* Takes what precedes the next `separator`, or all that is left, off the front of *rest. */
Bytes bytes_split(Bytes *rest, char separator);

/* Returns room for `size` more bytes; buffer_commit() then keeps those that were filled. */
char *buffer_reserve(Buffer *buffer, size_t size);
void buffer_commit(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, Bytes bytes);
void buffer_printf(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_drop_front(Buffer *buffer, size_t size);
Bytes buffer_bytes(const Buffer *buffer); /* never a NULL pointer */
void buffer_free(Buffer *buffer);

/* Copies what fits in `room` from *offset on, and moves *offset past it. Returns its size. */
size_t buffer_copy_out(const Buffer *buffer, size_t *offset, char *out, size_t room);

/* Hands the content over as a string that the caller frees, and leaves the buffer empty. */
char *buffer_take(Buffer *buffer);
