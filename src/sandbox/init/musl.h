/* What init uses of glibc, and musl lacks. A build with musl includes this before all else. */
#pragma once

#include <errno.h>

#define W_EXITCODE(status, signal) ((status) << 8 | (signal))

#define TEMP_FAILURE_RETRY(call)                                                                   \
    __extension__({                                                                                \
        long result_;                                                                              \
        do                                                                                         \
            result_ = (long)(call);                                                                \
        while (result_ == -1 && errno == EINTR);                                                   \
        result_;                                                                                   \
    })
