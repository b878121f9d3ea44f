/* The result of checking one expectation, and its JSON forms. */
#pragma once

#include <stdint.h>

#include "base/field.h"

typedef enum Layer {
    LAYER_TECHNICAL,
    LAYER_DATA,
    LAYER_BUSINESS,
} Layer;

/* Whose fault a failure is. Of several failures, the one that is latest here decides. */
typedef enum FailureSource {
    BLAME_NOTHING,
    BLAME_RESULT,
    BLAME_ARTIFACT,
    BLAME_EXPECTATION,
    BLAME_INPUT,
} FailureSource;

/* The rows of one side of a query that the other lacks. */
typedef struct DifferingRows {
    StrList cells; /* of the first few, row after row */
    uint64_t count;
} DifferingRows;

typedef struct Difference {
    StrList columns; /* none, if there is no difference */
    DifferingRows actual;
    DifferingRows expected;
} Difference;

typedef struct Check {
    char *name;
    Layer layer;
    FailureSource blame;
    char *detail;
    char *hint; /* what a model may be told: no query, no expected value and no cell; or NULL */
    Difference difference;
} Check;

typedef struct Checks {
    Check *items;
    size_t count;
} Checks;

Check *checks_add(Checks *checks, const char *name, Layer layer, FailureSource blame,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));

/* The first of the failures that decide, or NULL if all passed. */
const Check *checks_worst(const Checks *checks);

void checks_free(Checks *checks);

/* As callers see them. */
json_t *checks_to_json(const Checks *checks);

/* Whole, for check_read(), a FieldReader that adds it to Checks. */
json_t *check_to_wire(const Check *check);
int check_read(const char *place, json_t *value, void *target, Error *err);
