#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(Error *err, const char *cause)
{
    size_t used = strlen(err->message);

    snprintf(err->message + used, sizeof(err->message) - used, ": %s", cause);
}

void error_format(Error *err, ErrorKind kind, int cause, const char *format, ...)
{
    char text[128];
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof(err->message), format, args);
    va_end(args);
    if (cause)
        append_cause(err, strerror_r(cause, text, sizeof(text)));
    err->kind = kind;
    err->cause = cause;
}

void error_prefix(Error *err, const char *format, ...)
{
    Error inner = *err;
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof(err->message), format, args);
    va_end(args);
    append_cause(err, inner.message);
}
