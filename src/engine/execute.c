#include "engine/execute.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/classify.h"

int execute_reserve(Backend *backend, ExecSpec *spec, Lease *host, Placement *placement, Error *err)
{
    backend = backend_of_tenant(backend, spec->tenant);
    *placement = (Placement){ backend, .has_host = host != NULL };
    if (backend->reserve(backend, spec, host, &placement->lease, &placement->env_info, err) < 0)
        return error_return(err);

    AUTO_FREE char *wanted = spec->environment;
    spec->environment = alloc_string(placement->env_info.name);
    return 0;
}

void placement_release(Placement *placement)
{
    if (placement->lease)
        placement->backend->close(TAKE_PTR(placement->lease));
}

static int attempt(const Placement *placement, const ExecPlan *plan, RunResult *result, Error *err)
{
    const Backend *backend = placement->backend;
    const Cancel *cancel = &plan->io->cancel;
    const ExecHooks *hooks = plan->hooks;
    EnvInfo env_info = placement->env_info;

    int status =
        backend->open(placement->lease, plan->spec, cancel, &env_info, &result->isolation, err);
    result->queued_ms = clock_now_ms() - plan->admitted_ms;
    if (result_end_phase(result, PHASE_OPEN, status) < 0 ||
        (hooks && hooks->on_opened(plan->context, &env_info, result, err) < 0))
        return error_return(err);

    status = backend->put_inputs(placement->lease, cancel, &result->report, err);
    if (result_end_phase(result, PHASE_STAGE, status) < 0)
        return status;
    if (hooks && (status = hooks->on_staged(plan->context, result, err)) != 0)
        return status < 0 ? status : 0;

    status = backend->execute(placement->lease, plan->io, &result->report, err);
    if (result_end_phase(result, PHASE_EXECUTE, status) < 0)
        return status;
    result->ran = true;
    result->isolation.warm &= !result->report.lost_warmth;

    if (plan->collection)
        status = backend->collect(placement->lease, plan->collection, &result->outputs, err);
    if (result_end_phase(result, PHASE_COLLECT, status) < 0)
        return status;
    classify_run(plan->spec, &env_info, result);
    return hooks ? hooks->on_classified(plan->context, result, err) : 0;
}

int execute_plan(const Placement *placement, const ExecPlan *plan, RunResult *result, Error *err)
{
    int status;

    while ((status = attempt(placement, plan, result, err)) == -ERROR_WORKER_LOST &&
           !placement->has_host) {
        result->outputs.unkept_in = plan->collection ? plan->collection->sink : NULL;
        result_forget_attempt(result);
    }
    if (status == -ERROR_INTERRUPTED || status == -ERROR_CLUSTER_PROTOCOL)
        result->report.session_state = SESSION_LOST;
    return status;
}
