#include "cluster/client/assignment.h"

#include <stdio.h>

enum { MAX_LOSSES = 3 };

Assignment assignment_new(RemoteClient *client, const Requirements *need, const char *tenant)
{
    Assignment assignment = { client, *need, .id = id_new(), .slowdown = 1 };

    snprintf(assignment.tenant, sizeof(assignment.tenant), "%s", tenant);
    return assignment;
}

void assignment_close(Assignment *assignment)
{
    if (assignment->channel || assignment->worker)
        assignment->client->let_go(assignment,
                                   assignment->channel && channel_hang_up(assignment->channel));
    channel_free(TAKE_PTR(assignment->channel));
}

int assignment_await_worker(Assignment *assignment, const Cancel *cancel, Error *err)
{
    if (!assignment->has_worker && assignment->client->await_worker(assignment, cancel, err) < 0) {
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

    if (channel_hang_up(assignment->channel) && status == -ERROR_INTERRUPTED &&
        assignment->client->on_stall)
        assignment->client->on_stall(assignment);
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
