#include "cluster/client/assignment.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
    PLACE_AGAIN_MS = 1000,
    MAX_LOSSES = 3,
    SLACK_MS = 300000, /* beyond its run's time, for a worker that answers pings and nothing else */
};

/* Of a letter, beside the run's output: mostly a session's list of files. */
#define SLACK_BYTES MIB(64)

Booking booking_new(Office *office, const Need *need)
{
    Trade trade =
        trade_of(need->isolation, need->is_session, need->environment, need->mount_set.text);

    return (Booking){ office, *need, .order = { trade, office->address, id_new() } };
}

/* A worker that hears the line end acknowledges the order. */
void booking_close(Booking *booking)
{
    if (booking->line && !line_hang_up(booking->line))
        order_withdraw(booking->office->broker, &booking->order);
    line_free(TAKE_PTR(booking->line));
}

static int explain_loss(Error *err)
{
    Error absence = *err;

    return error_set(err, ERROR_INTERRUPTED, "its worker was lost, and Cloche could not %s",
                     absence.message);
}

/* A card may be a second old, so it is not taken at its word that there is no room for a session.
 */
static int await_worker(Booking *booking, const Cancel *cancel, Error *err)
{
    const Office *office = booking->office;
    Need need = booking->need;
    int status = -ERROR_TIMEOUT;

    for (need.is_session = false; status == -ERROR_TIMEOUT; need = booking->need) {
        if (roster_find(office->roster, &need, NULL, err) < 0)
            return booking->losses ? explain_loss(err) : error_return(err);
        order_place(office->broker, &booking->order);
        status = line_await_call(booking->line, cancel, clock_now_ms() + PLACE_AGAIN_MS);
    }
    return status < 0 ? error_set(err, ERROR_CANCELLED, "cancelled") : 0;
}

int booking_secure(Booking *booking, const Cancel *cancel, Error *err)
{
    if (!booking->line &&
        line_expect(booking->office->hub, &booking->order.id, &booking->line, err) < 0)
        return error_return(err);
    if (!booking->has_worker && await_worker(booking, cancel, err) < 0) {
        booking_close(booking);
        return error_return(err);
    }
    booking->has_worker = true;
    line_heed(booking->line, cancel);
    return 0;
}

uint64_t booking_deadline(const Limits *limits)
{
    return clock_now_ms() + MIN(limits->sandbox.wall_ms, WIRE_LARGE) * MAX_STRETCH + SLACK_MS;
}

int booking_receive(Booking *booking, const Limits *limits, uint64_t deadline_ms, Letter *letter,
                    Error *err)
{
    uint64_t max_bytes = MIN(limits->sandbox.output_bytes, WIRE_LARGE) + SLACK_BYTES;

    return letter_receive(booking->line, CANCEL_NEVER, deadline_ms, max_bytes, letter, err);
}

int booking_settle(Booking *booking, int status, Error *err)
{
    if (!booking->has_worker || (status != -ERROR_INTERRUPTED && status != -ERROR_CLUSTER_PROTOCOL))
        return status;

    line_hang_up(booking->line);
    booking->has_worker = false;
    if (status == -ERROR_CLUSTER_PROTOCOL)
        return status;

    booking->office->losses++;
    if (booking->need.is_session)
        return error_set(err, ERROR_INTERRUPTED,
                         "the worker that held its session has stopped or been lost");
    if (booking->unrepeatable)
        return error_set(err, ERROR_INTERRUPTED,
                         "its worker was lost, and it was not started again because %s",
                         booking->unrepeatable);
    if (++booking->losses == MAX_LOSSES)
        return error_set(err, ERROR_INTERRUPTED,
                         "%d workers were lost while they had it, and it may be the cause",
                         MAX_LOSSES);
    return error_set(err, ERROR_WORKER_LOST, "its worker was lost");
}
