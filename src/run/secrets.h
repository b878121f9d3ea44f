/* The values of a run's variables, which a record must not hold even if the code printed them. */
#pragma once

#include "base/json.h"
#include "base/quantity.h"

#define SECRET_STAND_IN "[redacted]"

/* Each secret takes a pass over the text, and that time is under none of the run's limits. */
#define MAX_SEARCHED_BYTES MIB(256)

/* Shorter values, such as "1" and "UTC", are no secrets and would riddle the text. */
enum { MIN_SECRET_BYTES = 4 };

/* The values in `env` and those of the host's variables in `passed`. */
StrList secrets_of(const StrList *env, const StrList *passed);

/* Appends `text` with the stand-in for each secret. */
void secrets_remove(const StrList *secrets, Bytes text, Buffer *out);

/* The same for every string within `value`, which it returns. */
json_t *secrets_remove_within(const StrList *secrets, json_t *value);

/* Adds the values of a list of NAME=VALUE. */
void secrets_add(StrList *secrets, const StrList *env);

/* Whether all would still be recognised in HTML or JSON. */
bool secrets_survive_escaping(const StrList *secrets);
