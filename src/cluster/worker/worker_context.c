#include "cluster/worker/worker_context.h"

#include "backend/local/isolation_setup.h"
#include "backend/local/local.h"
#include "base/spool.h"

int worker_context_open(WorkerContext *shared, RunConfig *config, Store **ret_store, Error *err)
{
    const StrList *hosts = &config->allowed_hosts;

    shared->config = config;
    if (request_check_hosts("allow-host", hosts, hosts, err) < 0 ||
        isolation_settle(config, err) < 0 ||
        store_open(config->state, config->install_folder, &config->store, ret_store, err) < 0)
        return error_return(err);
    spool_start(config->state, config->service_bytes / 2);
    shared->sink = store_sink(*ret_store);
    shared->cache = cache_new(&shared->sink, config->state, config->cache_bytes);
    return backend_new_local(config,
                             &(BackendHost){ .journal_fd = store_cgroup_journal(*ret_store) },
                             &shared->backend, err);
}
