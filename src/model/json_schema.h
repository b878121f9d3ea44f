/*
 * JSON Schema, from draft 4 to 2020-12, for values that are hostile. `format` is only a note, as in
 * the standard. What can't be checked, such as a reference to another document, is refused.
 */
#pragma once

#include "base/json.h"

/* Whether it is a schema that can be held to. A failure is ERROR_INVALID, and names its place. */
int json_schema_check(const char *place, json_t *schema, Error *err);

/* Likewise whether a value fits one. It fails once it has used *steps_left up. */
int json_schema_validate(const char *place, json_t *schema, json_t *value, uint64_t *steps_left,
                         Error *err);
