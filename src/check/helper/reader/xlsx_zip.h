/* A workbook's container: XML parts in a zip file, read as streams and within a bound. */
#pragma once

#include <stdint.h>
#include <zip.h>

#include "check/helper/reader/byte_range.h"

typedef struct Package {
    zip_t *archive;
    uint64_t most_bytes; /* that one part may unpack to */
} Package;

/* Names come without their prefixes. A handler returns 0, SCAN_STOP or a failure. */
typedef struct PartHandlers {
    int (*on_start)(void *context, const char *name, const char **attributes);
    int (*on_end)(void *context, const char *name, Bytes text); /* optional */
} PartHandlers;

int package_open(Package *package, Extent extent, Error *err);
void package_close(Package *package);

/* The index of a part, or -1. */
zip_int64_t package_find(const Package *package, const char *part);

/* ERROR_NOT_FOUND if there is no such part. */
int package_read(const Package *package, const char *part, const PartHandlers *handlers,
                 void *context, Error *err);

/* "" if it is absent. */
const char *package_attribute(const char **attributes, const char *name);
bool package_switch(const char **attributes, const char *name);
