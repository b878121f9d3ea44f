/* A failure travels as -errno plus one line of text, to which each caller adds its context. */
#pragma once

#include <errno.h>

typedef struct Error {
    int code; /* a positive errno */
    char message[1024];
} Error;

void error_format(Error *err, int code, int cause, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void error_prefix(Error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Inline, so that compilers and analyzers can see that a failure is never 0. */
static inline int error_return(const Error *err)
{
    int status = -err->code;

    return status < 0 ? status : -EIO;
}

/* Fails with a message that says everything itself. */
#define error_set(err, code, ...) (error_format(err, code, 0, __VA_ARGS__), error_return(err))

/* Fails with "what was tried: the text of errno". */
#define error_errno(err, ...) (error_format(err, errno, errno, __VA_ARGS__), error_return(err))

/* Fails with "context: the message so far". */
#define error_wrap(err, ...) (error_prefix(err, __VA_ARGS__), error_return(err))
