#include "store/quota.h"

#include <string.h>

#include "base/lock.h"
#include "store/internal.h"

/* If this fails, so will the write that follows. */
uint64_t quota_used(const Store *store, const char *tenant)
{
    int64_t bytes = 0;

    database_run(store->database, "SELECT bytes + record_bytes FROM storage WHERE tenant = ?",
                 VALUES(TEXT(tenant)), database_read_integer, &bytes, &(Error){ 0 });
    return (uint64_t)bytes;
}

static uint64_t room_for(const Store *store, const QuotaReservation *reservation)
{
    uint64_t taken = quota_used(store, reservation->tenant);

    for (const QuotaReservation *other = store->reservations; other; other = other->next)
        if (other != reservation && strcmp(other->tenant, reservation->tenant) == 0)
            taken += other->bytes;
    return taken < reservation->quota_bytes ? reservation->quota_bytes - taken : 0;
}

int quota_admit(const Store *store, const char *tenant, uint64_t quota_bytes, uint64_t bytes,
                Error *err)
{
    if (quota_bytes == UINT64_MAX)
        return 0;

    uint64_t room =
        room_for(store, &(QuotaReservation){ .tenant = tenant, .quota_bytes = quota_bytes });
    if (bytes < room)
        return 0;
    return error_set(err, ERROR_QUOTA,
                     "it would go over the tenant's storage quota of %s, of which files and "
                     "records leave %s",
                     quantity_format(quota_bytes, UNIT_BYTES).text,
                     quantity_format(room, UNIT_BYTES).text);
}

uint64_t store_room(Store *store, const QuotaReservation *reservation)
{
    LOCK_GUARD(&store->mutex);

    return room_for(store, reservation);
}

bool store_reserve(Store *store, QuotaReservation *reservation, uint64_t more_bytes)
{
    if (reservation->quota_bytes == UINT64_MAX || more_bytes == 0) {
        reservation->bytes += more_bytes;
        return true;
    }

    LOCK_GUARD(&store->mutex);
    if (reservation->bytes + more_bytes > room_for(store, reservation))
        return false;
    if (reservation->bytes == 0) {
        reservation->next = store->reservations;
        store->reservations = reservation;
    }
    reservation->bytes += more_bytes;
    return true;
}

void store_release(Store *store, QuotaReservation *reservation)
{
    if (reservation->bytes && reservation->quota_bytes != UINT64_MAX) {
        LOCK_GUARD(&store->mutex);
        QuotaReservation **link = &store->reservations;

        while (*link != reservation)
            link = &(*link)->next;
        *link = reservation->next;
    }
    reservation->bytes = 0;
}
