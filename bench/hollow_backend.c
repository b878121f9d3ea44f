/*
 * Takes the place of the local back end in a worker that is built for bench/cluster.py alone. It
 * runs nothing and answers at once, so that what is measured is the service and the broker.
 */
#include "backend/local/local.h"
#include "base/alloc.h"

static int check(Backend *backend, Error *err)
{
    (void)backend, (void)err;
    return 0;
}

static int reserve(Backend *backend, const ExecSpec *spec, Lease *host, Lease **ret_lease,
                   EnvInfo *ret_env_info, Error *err)
{
    static const Inventory nothing = {
        .digest = { "0000000000000000000000000000000000000000000000000000000000000000" }
    };
    static const StrList none;

    (void)host, (void)err;
    *ret_lease = (Lease *)backend;
    *ret_env_info = (EnvInfo){ spec->environment, &nothing, &none, &none };
    return 0;
}

static int open_lease(Lease *lease, const ExecSpec *spec, const Cancel *cancel, EnvInfo *env_info,
                      Isolation *ret_isolation, Error *err)
{
    (void)lease, (void)spec, (void)cancel, (void)env_info, (void)err;
    *ret_isolation = (Isolation){ .mode = "namespaces", .memory = "watchdog" };
    return 0;
}

static int put_inputs(Lease *lease, const Cancel *cancel, Report *report, Error *err)
{
    (void)lease, (void)cancel, (void)report, (void)err;
    return 0;
}

static int execute(Lease *lease, const ExecIO *io, Report *report, Error *err)
{
    (void)lease, (void)io, (void)err;
    buffer_append(&report->streams[STREAM_STDOUT], bytes_of("hi\n"));
    return 0;
}

static int collect(Lease *lease, const Collection *collection, Outputs *outputs, Error *err)
{
    (void)lease, (void)collection, (void)outputs, (void)err;
    return 0;
}

static void close_lease(Lease *lease)
{
    (void)lease;
}

static void free_backend(Backend *backend)
{
    free(backend);
}

int backend_new_local(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                      Error *err)
{
    (void)config, (void)host, (void)err;
    *ret_backend = alloc_zeroed(sizeof(Backend));
    **ret_backend = (Backend){ .check = check,
                               .reserve = reserve,
                               .open = open_lease,
                               .put_inputs = put_inputs,
                               .execute = execute,
                               .collect = collect,
                               .close = close_lease,
                               .free = free_backend };
    return 0;
}
