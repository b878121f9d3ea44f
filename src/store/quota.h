/*
 * A tenant's quota bounds its files and its records. A file counts once it is added. Until then a
 * reservation holds its room, so that one process's uploads and runs can't each count on the same.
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

/* Adds to the reservation, if there is room. It must then not move until it is released. */
bool store_reserve(Store *store, QuotaReservation *reservation, uint64_t more_bytes);
void store_release(Store *store, QuotaReservation *reservation);

/* The most that the reservation could hold now. */
uint64_t store_room(Store *store, const QuotaReservation *reservation);
