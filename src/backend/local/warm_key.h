/*
 * Which kind of waiting sandbox can serve a request. An interpreter that was started ahead has
 * already read its environment and made its imports; where a run could tell, it starts cold.
 *
 * The look at the code is a guess, and only about speed and fidelity. It has no say in isolation,
 * and picks only among libraries that the operator has listed.
 */
#pragma once

#include "backend/local/command_builder.h"

typedef struct WarmKey {
    WarmKind warm_kind;
    Language language;
    uint32_t libraries; /* a bit for each that a zygote can preload */
    bool is_bare; /* with only the lightest of the standard library, which makes a fork cheaper */

    /* Unless 0, the limit by which Node's heap or a zygote's stack is sized as it starts. */
    uint64_t memory_bytes;
} WarmKey;

/* Refuses a list of further libraries that is too long or holds anything but module names. */
int warm_key_check_preload(const StrList *preload, Error *err);

WarmKey warm_key_for(const CommandBuilder *builder, const ExecSpec *spec);

/* The names, separated by spaces, in a new string. */
char *warm_key_library_names(const StrList *preload, WarmKey key);
