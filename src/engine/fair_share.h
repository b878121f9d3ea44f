/* Keeps some of the slots, or of the sessions, for tenants that are not using theirs yet. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

typedef struct FairShare {
    uint64_t capacity;
    uint64_t tenants; /* all that could call */
    uint64_t used;
    uint64_t own;
    uint64_t others_kept; /* the sum of fair_share_kept() for what each other tenant uses */
} FairShare;

/* How many of those that a tenant uses were being kept for it: up to half of an equal part. */
static inline uint64_t fair_share_kept(const FairShare *share, uint64_t used)
{
    return MIN(used, MAX(share->capacity / (2 * MAX(share->tenants, 1)), 1));
}

/* Whether the tenant may have one more. No more than a quarter is ever kept free. */
static inline bool fair_share_allows(const FairShare *share)
{
    uint64_t each = fair_share_kept(share, UINT64_MAX);
    uint64_t kept = (MAX(share->tenants, 1) - 1) * each;
    uint64_t unused = MIN(kept - MIN(kept, share->others_kept), (share->capacity + 3) / 4);

    return share->used + (share->own < each ? 0 : unused) < share->capacity;
}
