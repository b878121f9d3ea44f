#include "http/tool_exchange.h"

#include <string.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/field.h"
#include "base/lock.h"
#include "engine/fair_share.h"

enum { DRAIN_WAIT_MS = 10000 };

struct ToolExchange {
    ToolExchanges *exchanges;
    char tenant[MAX_TENANT_BYTES + 1];
    char *user;
    int answered_fd;
    _Atomic unsigned references;

    /* Under the lock. */
    Id run_id;
    ToolListener listener;
    json_t *calls; /* while it waits for their results */
    LIST_ENTRY(ToolExchange) link;
};

int tool_exchanges_init(ToolExchanges *exchanges, uint64_t capacity, Error *err)
{
    exchanges->capacity = capacity;
    pthread_mutex_init(&exchanges->mutex, NULL);
    pthread_cond_init(&exchanges->has_emptied, NULL);
    exchanges->drain_fd = eventfd(0, EFD_CLOEXEC);
    return exchanges->drain_fd < 0 ? error_errno(err, "make a descriptor") : 0;
}

void tool_exchanges_drain(const ToolExchanges *exchanges)
{
    eventfd_write(exchanges->drain_fd, 1);
}

void tool_exchanges_destroy(ToolExchanges *exchanges)
{
    LOCK_GUARD(&exchanges->mutex);

    while (exchanges->count)
        pthread_cond_wait(&exchanges->has_emptied, &exchanges->mutex);
    fd_close(&exchanges->drain_fd);
}

static bool has_room_for(const ToolExchanges *exchanges, const char *tenant, uint64_t tenants)
{
    FairShare share = { exchanges->capacity, tenants, .used = exchanges->count };
    json_auto_t *counts = json_object();
    const char *name;
    json_t *count;

    for (const ToolExchange *one = LIST_FIRST(&exchanges->all); one && tenants > 1;
         one = LIST_NEXT(one, link))
        json_object_set_new(
            counts, one->tenant,
            json_integer(json_integer_value(json_object_get(counts, one->tenant)) + 1));
    json_object_foreach (counts, name, count) {
        if (strcmp(name, tenant) == 0)
            share.own = (uint64_t)json_integer_value(count);
        else
            share.others_kept += fair_share_kept(&share, (uint64_t)json_integer_value(count));
    }
    return fair_share_allows(&share);
}

int tool_exchange_new(ToolExchanges *exchanges, const RunRequest *request,
                      ToolExchange **ret_exchange, Error *err)
{
    uint64_t tenants = runner_count_tenants(exchanges->runner);
    AUTO_CLOSE int answered_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (answered_fd < 0)
        return error_errno(err, "make a descriptor");

    LOCK_GUARD(&exchanges->mutex);
    if (!has_room_for(exchanges, request->tenant, tenants))
        return error_set(err, ERROR_BUSY,
                         "too many runs with tools are under way; try again shortly");

    ToolExchange *exchange = *ret_exchange = alloc_zeroed(sizeof(*exchange));
    *exchange = (ToolExchange){ exchanges, .user = alloc_optional(request->user),
                                .answered_fd = TAKE_FD(answered_fd), .references = 1 };
    memcpy(exchange->tenant, request->tenant, sizeof(exchange->tenant));
    LIST_INSERT_HEAD(&exchanges->all, exchange, link);
    exchanges->count++;
    return 0;
}

const ToolListener *tool_exchange_listener(const ToolExchange *exchange)
{
    return &exchange->listener;
}

void tool_exchange_ref(ToolExchange *exchange)
{
    exchange->references++;
}

/* Only while its run waits can another reference be had from the list, and the run then has one. */
void tool_exchange_unref(ToolExchange **reference)
{
    ToolExchange *exchange = TAKE_PTR(*reference);

    if (!exchange || --exchange->references)
        return;
    if (exchange->listener.free)
        exchange->listener.free(exchange->listener.context);

    ToolExchanges *exchanges = exchange->exchanges;
    LOCK_GUARD(&exchanges->mutex);
    LIST_REMOVE(exchange, link);
    fd_close(&exchange->answered_fd);
    free(exchange->user);
    free(exchange);
    if (--exchanges->count == 0) {
        exchanges->on_empty(exchanges->context);
        pthread_cond_broadcast(&exchanges->has_emptied);
    }
}

static json_t *describe_calls(const json_t *calls)
{
    json_t *copies = json_deep_copy(calls);

    for (size_t i = 0; i < json_array_size(copies); i++)
        json_object_del(json_array_get(copies, i), "input_sha256");
    return copies;
}

static int await_results(const ToolExchange *exchange, const Cancel *cancel, uint64_t deadline_ms)
{
    struct pollfd fds[2 + CANCEL_FDS] = { { exchange->answered_fd, POLLIN, 0 },
                                          { exchange->exchanges->drain_fd, POLLIN, 0 } };

    cancel_watch(cancel, fds + 2);
    if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), clock_left_ms(deadline_ms))) <= 0)
        return -ERROR_TIMEOUT;

    int status =
        cancel_wait(cancel, exchange->answered_fd, MIN(clock_left_ms(deadline_ms), DRAIN_WAIT_MS));
    return status < 0 ? -ERROR_CANCELLED : 0;
}

static void set_calls(ToolExchange *exchange, json_t *calls)
{
    LOCK_GUARD(&exchange->exchanges->mutex);

    exchange->calls = calls;
}

/* Results that come just as the time is up are taken. */
static int answer(void *context, json_t *calls, const Cancel *cancel, uint64_t deadline_ms)
{
    ToolExchange *exchange = context;
    json_t *described = describe_calls(calls);

    set_calls(exchange, calls);
    exchange->listener.on_calls(exchange->listener.context, described);

    int status = await_results(exchange, cancel, deadline_ms);
    set_calls(exchange, NULL);
    return eventfd_read(exchange->answered_fd, &(eventfd_t){ 0 }) == 0 ? 0 : status;
}

void tool_exchange_attach(ToolExchange *exchange, Run *run, ToolListener listener)
{
    LOCK_GUARD(&exchange->exchanges->mutex);

    exchange->run_id = *run_id(run);
    exchange->listener = listener;
    run_provide_tools(run, (ToolProvider){ answer, exchange });
}

/* A null `output` is one, and a null `error` is none. */
static int read_result(const char *place, json_t *result, void *by_id, Error *err)
{
    const char *id = json_text_at(result, "id");
    json_t *output = json_object_get(result, "output");
    json_t *error = json_object_get(result, "error");

    if (!id || json_object_size(result) != (size_t)1 + !!output + !!error ||
        (json_is_absent(error) ? !output : !json_is_string(error) || !json_is_absent(output)))
        return field_refuse(place,
                            "an object with an id, and either an output or a string as error", err);
    if (json_object_get(by_id, id))
        return error_set(err, ERROR_INVALID, "%s: %.100s has a result already", place, id);
    json_object_set_new(by_id, id,
                        json_is_absent(error) ? json_pack("{so}", "output", json_deep_copy(output))
                                              : json_pack("{so}", "error", json_deep_copy(error)));
    return 0;
}

static int fill_in(json_t *calls, json_t *by_id, Error *err)
{
    json_t *call;
    size_t i;

    json_array_foreach (calls, i, call)
        if (!json_object_get(by_id, json_text_at(call, "id")))
            return error_set(err, ERROR_INVALID,
                             "results has nothing for %s, which the run waits for",
                             json_text_at(call, "id"));
    if (json_object_size(by_id) > json_array_size(calls))
        return error_set(err, ERROR_INVALID, "results has an id that the run is not waiting for");
    json_array_foreach (calls, i, call)
        json_object_update(call, json_object_get(by_id, json_text_at(call, "id")));
    json_object_clear(by_id);
    return 0;
}

static bool is_wanted(const char *wanted, const char *name)
{
    return !wanted || (name && strcmp(wanted, name) == 0);
}

static ToolExchange *find(const ToolExchanges *exchanges, const ToolResults *wanted)
{
    ToolExchange *one = LIST_FIRST(&exchanges->all);

    while (one && strcmp(one->run_id.text, wanted->run_id.text) != 0)
        one = LIST_NEXT(one, link);
    return one && one->listener.on_calls && strcmp(one->tenant, wanted->tenant) == 0 &&
                   is_wanted(wanted->user, bytes_of(one->user).data) &&
                   is_wanted(wanted->realm, one->listener.realm)
               ? one
               : NULL;
}

int tool_exchanges_submit(ToolExchanges *exchanges, const ToolResults *results,
                          ToolExchange **ret_exchange, Error *err)
{
    json_auto_t *by_id = json_object();

    if (field_each("results", results->results, read_result, by_id, err) < 0)
        return error_return(err);

    LOCK_GUARD(&exchanges->mutex);
    ToolExchange *exchange = find(exchanges, results);
    if (!exchange)
        return error_set(err, ERROR_NOT_FOUND, "no such run is waiting for tool results");
    if (!exchange->calls)
        return error_set(err, ERROR_CONFLICT, "the run is not waiting for tool results");
    if (fill_in(exchange->calls, by_id, err) < 0)
        return error_return(err);
    exchange->calls = NULL;
    tool_exchange_ref(*ret_exchange = exchange);
    eventfd_write(exchange->answered_fd, 1);
    return 0;
}
