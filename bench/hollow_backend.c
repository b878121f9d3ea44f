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

static int reserve(Backend *backend, const ExecSpec *spec, Berth *host, Berth **ret_berth,
                   Habitat *ret_habitat, Error *err)
{
    static const Inventory nothing = {
        .digest = { "0000000000000000000000000000000000000000000000000000000000000000" }
    };
    static const StrList none;

    (void)host, (void)err;
    *ret_berth = (Berth *)backend;
    *ret_habitat = (Habitat){ spec->environment, &nothing, &none, &none };
    return 0;
}

static int open_berth(Berth *berth, const ExecSpec *spec, const Cancel *cancel, Habitat *habitat,
                      Isolation *ret_isolation, Error *err)
{
    (void)berth, (void)spec, (void)cancel, (void)habitat, (void)err;
    *ret_isolation = (Isolation){ .mode = "namespaces", .memory = "watchdog" };
    return 0;
}

static int put_inputs(Berth *berth, const Cancel *cancel, Report *report, Error *err)
{
    (void)berth, (void)cancel, (void)report, (void)err;
    return 0;
}

static int execute(Berth *berth, const Attendant *attendant, Report *report, Error *err)
{
    (void)berth, (void)attendant, (void)err;
    buffer_append(&report->streams[STREAM_STDOUT], bytes_of("hi\n"));
    return 0;
}

static int collect(Berth *berth, const Collection *collection, Harvest *harvest, Error *err)
{
    (void)berth, (void)collection, (void)harvest, (void)err;
    return 0;
}

static void close_berth(Berth *berth)
{
    (void)berth;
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
                               .open = open_berth,
                               .put_inputs = put_inputs,
                               .execute = execute,
                               .collect = collect,
                               .close = close_berth,
                               .free = free_backend };
    return 0;
}
