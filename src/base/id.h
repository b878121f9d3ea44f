/* Unguessable names for runs and files: 128 random bits in hexadecimal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Id {
    char text[33];
} Id;

Id id_new(void);
bool id_parse(const char *text, Id *ret_id);

/* Writes 2 * `size` digits and a NUL. */
void id_hex(const unsigned char *data, size_t size, char *out);
