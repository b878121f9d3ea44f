/*
 * A tenant's quota bounds its files and its records. A file counts once it is added. Until then a
 * claim holds its room, so that the uploads and runs of one process can't each count on the same.
 */
#pragma once

#include "store/store.h"

typedef struct Claim Claim;

struct Claim {
    const char *tenant;
    uint64_t quota_bytes; /* UINT64_MAX is no bound */
    uint64_t bytes;
    Claim *next;
};

/* Adds to the claim, if there is room. It must then stay where it is until it is released. */
bool store_claim(Store *store, Claim *claim, uint64_t more_bytes);
void store_release(Store *store, Claim *claim);

/* The most that the claim could hold now. */
uint64_t store_room(Store *store, const Claim *claim);
