/*
 * A tenant's quota bounds its files and its records. A file counts once it is added. Until then a
 * claim holds its room, so that the uploads and runs of one process can't each count on the same.
 */
#pragma once

#include "store/store.h"

typedef struct QuotaReservation QuotaReservation;

struct QuotaReservation {
    const char *tenant;
    uint64_t quota_bytes; /* UINT64_MAX is no bound */
    uint64_t bytes;
    QuotaReservation *next;
};

/* Adds to the claim, if there is room. It must then stay where it is until it is released. */
bool store_reserve(Store *store, QuotaReservation *claim, uint64_t more_bytes);
void store_release(Store *store, QuotaReservation *claim);

/* The most that the claim could hold now. */
uint64_t store_room(Store *store, const QuotaReservation *claim);
