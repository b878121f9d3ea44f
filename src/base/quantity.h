/* Numbers as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KIB(n) ((uint64_t)(n) << 10)
#define MIB(n) ((uint64_t)(n) << 20)
#define GIB(n) ((uint64_t)(n) << 30)
#define DAYS(n) ((uint64_t)(n)*24 * 3600 * 1000) /* in milliseconds */
#define FOREVER DAYS(365 * 1000)

typedef enum Unit {
    UNIT_COUNT,   /* 128 */
    UNIT_BYTES,   /* 4096, 512M, 1.5GiB: powers of 1024 */
    UNIT_MS,      /* 1500 */
    UNIT_SECONDS, /* 1.5, held as milliseconds */
    UNIT_PERIOD,  /* 90s, 30m, 12h, 7d, 1y, 0 or forever, held as milliseconds */
} Unit;

typedef struct QuantityText {
    char text[32];
} QuantityText;

bool quantity_parse(const char *text, Unit unit, uint64_t *ret_value);

/* "1.5 s", "512 MiB": rounded, for messages. */
QuantityText quantity_format(uint64_t value, Unit unit);
