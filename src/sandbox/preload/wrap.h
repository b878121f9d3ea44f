/* How a preloaded library takes the place of one of the C library's functions. */
#pragma once

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))

/* Under another name in C, since the headers' own declarations differ from version to version. */
#define INTERPOSE(type, name, ...)                                                                 \
    EXPORT type interposed_##name(__VA_ARGS__) __asm__(#name);                                     \
    type interposed_##name(__VA_ARGS__)

/* The C library's own function of that name. */
#define NEXT(name, type)                                                                           \
    __extension__({                                                                                \
        static void *_Atomic next_;                                                                \
        if (!next_)                                                                                \
            next_ = dlsym(RTLD_NEXT, #name);                                                       \
        (type) next_;                                                                              \
    })
