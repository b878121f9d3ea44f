#include "mcp/active_calls.h"

#include <string.h>
#include <sys/socket.h>

#include "base/lock.h"

void mcp_calls_add(McpCalls *calls, McpCall *call)
{
    LOCK_GUARD(&calls->mutex);

    LIST_INSERT_HEAD(&calls->list, call, link);
}

void mcp_calls_remove(McpCalls *calls, McpCall *call)
{
    LOCK_GUARD(&calls->mutex);

    LIST_REMOVE(call, link);
}

static void cancel(McpCall *call)
{
    call->is_cancelled = true;
    shutdown(call->socket_fd, SHUT_RD);
}

void mcp_calls_notify(McpCalls *calls, const char *client, const McpMessage *notification)
{
    const json_t *id = json_object_get(notification->params, "requestId");
    LOCK_GUARD(&calls->mutex);

    if (!mcp_message_is(notification, "notifications/cancelled"))
        return;
    for (McpCall *call = LIST_FIRST(&calls->list); call; call = LIST_NEXT(call, link))
        if (strcmp(call->client, client) == 0 && json_equal(call->id, id))
            cancel(call);
}

void mcp_calls_cancel_all(McpCalls *calls)
{
    LOCK_GUARD(&calls->mutex);

    for (McpCall *call = LIST_FIRST(&calls->list); call; call = LIST_NEXT(call, link))
        cancel(call);
}
