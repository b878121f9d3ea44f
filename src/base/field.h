/* Reads JSON into structs, from tables. A failure is ERROR_INVALID, and names its place. */
#pragma once

#include <stddef.h>

#include "base/json.h"
#include "base/strlist.h"

typedef int (*FieldReader)(const char *place, json_t *value, void *target, Error *err);

/* A table of these ends with one that has no name. */
typedef struct Field {
    const char *name;
    FieldReader read;
    size_t offset; /* of its target, in the struct */
    bool required;
} Field;

/* A null is as good as absent, and an unknown key is refused. `place` is "" for a whole request. */
int field_object(const char *place, json_t *value, const Field *fields, void *target, Error *err);

/* Calls `read` for each item, with the same target. */
int field_each(const char *place, json_t *value, FieldReader read, void *target, Error *err);

/* Readers, by the type of their target. */
int field_text(const char *place, json_t *value, void *string, Error *err); /* refuses a NUL */
int field_buffer(const char *place, json_t *value, void *buffer, Error *err);
int field_list(const char *place, json_t *value, void *strlist, Error *err);
int field_switch(const char *place, json_t *value, void *boolean, Error *err);
int field_count(const char *place, json_t *value, void *uint64, Error *err);

/* The index of a string in `names`, which NULL ends. */
int field_choice(const char *place, json_t *value, const char *const *names, Error *err);
int field_choose(const char *place, const char *const *names, const char *text, Error *err);

/* Stores that index in an enum. */
int field_enum(const char *place, json_t *value, const char *const *names, void *target,
               Error *err);

/* Fails with "PLACE must be WANTED". */
int field_refuse(const char *place, const char *wanted, Error *err);

/* "a, b or c", in a new string. */
char *field_list_choices(const char *const *names);
