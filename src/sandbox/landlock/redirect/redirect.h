/*
 * cloche-detours.so is preloaded into the programs of a lot. It leads them from the fixed places
 * that scripts name, such as /tmp and /dev/shm, to those folders in their lot.
 *
 * It is a convenience and guards nothing: Landlock refuses the host's folders to a program that
 * goes round it.
 */
#pragma once

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))

/* Under another name in C, since the headers' own declarations differ from version to version. */
#define STAND_IN(type, name, ...)                                                                  \
    EXPORT type standin_##name(__VA_ARGS__) __asm__(#name);                                        \
    type standin_##name(__VA_ARGS__)

/* The C library's own function of that name. */
#define NEXT(name, type)                                                                           \
    __extension__({                                                                                \
        static void *_Atomic next_;                                                                \
        if (!next_)                                                                                \
            next_ = dlsym(RTLD_NEXT, #name);                                                       \
        (type) next_;                                                                              \
    })

/* Gives `path` itself, or `room`, which then holds it after the lot's own path. */
const char *detour(const char *path, char room[PATH_MAX]);
