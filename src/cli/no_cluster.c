/* What stands in for the cluster in a build without libnats. */
#include "cli/commands.h"
#include "cluster/client/remote_backend.h"

static int refuse(Error *err)
{
    return error_set(
        err, ERROR_UNSUPPORTED,
        "this Cloche was built without NATS. Install libnats-dev, and build with -Dnats=enabled");
}

int backend_new_remote(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                       Error *err)
{
    (void)config;
    (void)host;
    (void)ret_backend;
    return refuse(err);
}

int command_worker(Settings *settings, Error *err)
{
    (void)settings;
    return refuse(err);
}

int command_workers(Settings *settings, Error *err)
{
    return command_worker(settings, err);
}
