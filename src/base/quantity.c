#include "base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static uint64_t period_of(const char *suffix)
{
    static const char letters[] = "smhdwy";
    static const uint64_t periods[] = { 1000, 60000, 3600000, DAYS(1), DAYS(7), DAYS(365) };
    const char *letter = strlen(suffix) == 1 ? strchr(letters, *suffix) : NULL;

    return letter ? periods[letter - letters] : 0;
}

/* What a suffix multiplies by, or 0 if the unit has no such suffix. */
static uint64_t scale_of(const char *suffix, Unit unit)
{
    static const char prefixes[] = "KMGT";

    if (unit == UNIT_PERIOD)
        return period_of(suffix);
    if (unit == UNIT_SECONDS)
        return *suffix == '\0' || strcmp(suffix, "s") == 0 ? 1000 : 0;
    if (*suffix == '\0')
        return 1;
    if (unit != UNIT_BYTES)
        return 0;
    if (strcasecmp(suffix, "B") == 0)
        return 1;

    const char *prefix = strchr(prefixes, toupper((unsigned char)*suffix++));
    if (!prefix || (*suffix && strcasecmp(suffix, "B") != 0 && strcasecmp(suffix, "iB") != 0))
        return 0;
    return UINT64_C(1) << (10 * (prefix - prefixes + 1));
}

bool quantity_parse(const char *text, Unit unit, uint64_t *ret_value)
{
    size_t length = strspn(text, "0123456789.");
    char *end;
    double number = strtod(text, &end);

    if (unit == UNIT_PERIOD && (strcmp(text, "0") == 0 || strcmp(text, "forever") == 0)) {
        *ret_value = *text == '0' ? 0 : FOREVER;
        return true;
    }
    if (length == 0 || end != text + length)
        return false;

    uint64_t scale = scale_of(end + (*end == ' '), unit);
    double value = number * (double)scale;
    if (scale == 0 || value > 0x1p53 || (scale == 1 && memchr(text, '.', length)))
        return false;

    /* Rounding must not turn a small limit into none. */
    *ret_value = value > 0 && value < 1 ? 1 : (uint64_t)(value + 0.5);
    return true;
}

QuantityText quantity_format(uint64_t value, Unit unit)
{
    static const char *const names[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
    QuantityText out;

    if (unit == UNIT_COUNT) {
        snprintf(out.text, sizeof(out.text), "%" PRIu64, value);
    } else if (unit == UNIT_BYTES) {
        int power = 0;
        while (power < 4 && value >> (10 * (power + 1)))
            power++;
        uint64_t tenths = (uint64_t)((double)value * 10 / (double)(UINT64_C(1) << (10 * power)));
        snprintf(out.text, sizeof(out.text), "%g %s", (double)tenths / 10, names[power]);
    } else if (value < 1000) {
        snprintf(out.text, sizeof(out.text), "%" PRIu64 " ms", value);
    } else if (value >= 1000000) {
        snprintf(out.text, sizeof(out.text), "%" PRIu64 " s", value / 1000);
    } else {
        snprintf(out.text, sizeof(out.text), "%.4g s", (double)value / 1000);
    }
    return out;
}
