#include "cluster/client/assignment.h"

#include "base/clock.h"

enum {
    PLACE_AGAIN_MS = 1000,
    MAX_LOSSES = 3,
};

Assignment assignment_new(RemoteClient *client, const Requirements *need)
{
    JobClass job_class =
        job_class_of(need->isolation, need->is_session, need->environment, need->mount_set.text);

    return (Assignment){ client, *need, .job = { job_class, client->address, id_new() } };
}

/* A worker acknowledges the job when its channel ends. */
void assignment_close(Assignment *assignment)
{
    if (assignment->channel && !channel_hang_up(assignment->channel))
        job_withdraw(assignment->client->broker, &assignment->job);
    channel_free(TAKE_PTR(assignment->channel));
}

/* A heartbeat may be a second old, so the first try ignores that it shows no room for a session. */
static int await_worker(Assignment *assignment, const Cancel *cancel, Error *err)
{
    const RemoteClient *client = assignment->client;
    Requirements need = assignment->need;
    int status = -ERROR_TIMEOUT;

    for (need.is_session = false; status == -ERROR_TIMEOUT; need = assignment->need) {
        Error absence;

        if (worker_registry_find(client->registry, &need, NULL, &absence) < 0)
            return assignment->losses
                       ? error_set(err, ERROR_INTERRUPTED,
                                   "its worker was lost, and Cloche could not %s", absence.message)
                       : error_set(err, absence.kind, "%s", absence.message);
        job_place(client->broker, &assignment->job);
        status = channel_await_call(assignment->channel, cancel, clock_now_ms() + PLACE_AGAIN_MS);
    }
    return status < 0 ? error_set(err, ERROR_CANCELLED, "cancelled") : 0;
}

int assignment_await_worker(Assignment *assignment, const Cancel *cancel, Error *err)
{
    if (!assignment->channel &&
        channel_expect(assignment->client->mux, &assignment->job.id, &assignment->channel, err) < 0)
        return error_return(err);
    if (!assignment->has_worker && await_worker(assignment, cancel, err) < 0) {
        assignment_close(assignment);
        return error_return(err);
    }
    assignment->has_worker = true;
    channel_watch_cancel(assignment->channel, cancel);
    return 0;
}

int assignment_handle_loss(Assignment *assignment, int status, Error *err)
{
    if (!assignment->has_worker ||
        (status != -ERROR_INTERRUPTED && status != -ERROR_CLUSTER_PROTOCOL))
        return status;

    channel_hang_up(assignment->channel);
    assignment->has_worker = false;
    if (status == -ERROR_CLUSTER_PROTOCOL)
        return status;

    assignment->client->losses++;
    if (assignment->need.is_session)
        return error_set(err, ERROR_INTERRUPTED,
                         "the worker that held its session has stopped or been lost");
    if (assignment->unrepeatable)
        return error_set(err, ERROR_INTERRUPTED,
                         "its worker was lost, and it was not started again because %s",
                         assignment->unrepeatable);
    if (++assignment->losses == MAX_LOSSES)
        return error_set(err, ERROR_INTERRUPTED,
                         "%d workers were lost while they had it, and it may be the cause",
                         MAX_LOSSES);
    return error_set(err, ERROR_WORKER_LOST, "its worker was lost");
}
