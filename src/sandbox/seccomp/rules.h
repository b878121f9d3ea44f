/* What an isolation mode adds to the allow-list of write_filters.c. */
#pragma once

#include <seccomp.h>

#include "sandbox/isolation.h"
#include "sandbox/layout.h"

typedef struct Rule {
    int call;
    uint32_t action;
    unsigned count;
    struct scmp_arg_cmp conditions[2];
} Rule;

// clang-format off
/* The kernel reads only the lower half of an int argument, so the filter must too. */
#define INT_IS(index, value) { index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value }

#define ALLOW_BITS(call, index, mask, value) \
    { SCMP_SYS(call), SCMP_ACT_ALLOW, 1, { { index, SCMP_CMP_MASKED_EQ, mask, value } } }
// clang-format on

typedef struct SeccompRules {
    const char *filter; /* as in ProgramOps; NULL if the strict one serves all runs */
    const char *strict_filter;
    const char *const *allowed; /* lines of names and then NULL; or NULL */
    const Rule *rules;
    size_t rule_count;
} SeccompRules;

ISOLATION_LOOKUP(SeccompRules, seccomp_rules)
