#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(Error *err, const char *cause)
{
    size_t used = strlen(err->message);

    snprintf(err->message + used, sizeof(err->message) - used, ": %s", cause);
}

static const char *describe(int cause, char *text, size_t size)
{
#ifdef __GLIBC__
    return strerror_r(cause, text, size);
#else
    /* In glibc's words, by which a step that could not start is classified. */
    if (cause == ENOMEM)
        return "Cannot allocate memory";
    strerror_r(cause, text, size);
    return text;
#endif
}

void error_format(Error *err, ErrorKind kind, int cause, const char *format, ...)
{
    char text[128];
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof(err->message), format, args);
    va_end(args);
    if (cause)
        append_cause(err, describe(cause, text, sizeof(text)));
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
