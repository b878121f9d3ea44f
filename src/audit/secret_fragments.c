#include "audit/secret_fragments.h"

#include "base/alloc.h"
#include "base/id.h"

#define FLAG_MASK ((1U << FRAGMENT_FLAG_BITS) - 1)

void fragments_init(Fragments *fragments, size_t max_count)
{
    size_t slot_count = max_count + max_count / 3 + 1;

    *fragments = (Fragments){
        .seed = strtoull(id_new().text + 16, NULL, 16),
        .slots = alloc_zeroed(slot_count * sizeof(*fragments->slots)),
        .slot_count = slot_count,
        .sizes = alloc_zeroed(sizeof(*fragments->sizes) << FRAGMENT_SIZE_BITS),
    };
}

void fragments_free(Fragments *fragments)
{
    free(fragments->slots);
    free(fragments->sizes);
    *fragments = (Fragments){ 0 };
}

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15U;
    value = (value ^ value >> 29) * 0x9E3779B97F4A7C15U;
    return value ^ value >> 32;
}

/* Its own, or the empty one where it belongs. A false match only has a few more bytes redacted. */
static uint32_t *find_slot(const Fragments *fragments, Window window, size_t size,
                           uint32_t *ret_fingerprint)
{
    uint64_t older = size == MAX_FRAGMENT_BYTES
                         ? window.older
                         : window.older & ((UINT64_C(1) << 8 * (size - MIN_FRAGMENT_BYTES)) - 1);
    uint64_t hash = mix(mix(older ^ fragments->seed) ^ window.newest ^ (uint64_t)size << 32);
    size_t at = (hash >> 32) * fragments->slot_count >> 32;

    *ret_fingerprint = ((uint32_t)hash | 1U << 31) & ~FLAG_MASK;
    while (fragments->slots[at] && (fragments->slots[at] & ~FLAG_MASK) != *ret_fingerprint)
        at = at + 1 < fragments->slot_count ? at + 1 : 0;
    return &fragments->slots[at];
}

void fragments_add(Fragments *fragments, Window window, size_t size, unsigned flags)
{
    uint32_t fingerprint;
    uint32_t *slot = find_slot(fragments, window, size, &fingerprint);

    *slot |= fingerprint | flags;
    *fragments_sizes(fragments, window) |= 1U << size;
}

int fragments_find(const Fragments *fragments, Window window, size_t size)
{
    uint32_t fingerprint;
    uint32_t slot = *find_slot(fragments, window, size, &fingerprint);

    return slot ? (int)(slot & FLAG_MASK) : -1;
}
