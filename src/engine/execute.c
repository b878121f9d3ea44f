#include "engine/execute.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/classify.h"

int execute_reserve(Backend *backend, ExecSpec *spec, Berth *host, Berth **ret_berth,
                    Habitat *ret_habitat, Error *err)
{
    if (backend->reserve(backend, spec, host, ret_berth, ret_habitat, err) < 0)
        return error_return(err);

    AUTO_FREE char *wanted = spec->environment;
    spec->environment = alloc_string(ret_habitat->name);
    return 0;
}

static int attempt(const ExecPlan *plan, RunResult *result, Error *err)
{
    const Backend *backend = plan->backend;
    const Cancel *cancel = &plan->attendant->cancel;
    const ExecHooks *hooks = plan->hooks;
    Habitat habitat = *plan->habitat;

    int status = backend->open(plan->berth, plan->spec, cancel, &habitat, &result->isolation, err);
    result->queued_ms = clock_now_ms() - plan->admitted_ms;
    if (result_end_phase(result, PHASE_OPEN, status) < 0 ||
        (hooks && hooks->on_opened(plan->context, &habitat, result, err) < 0))
        return error_return(err);

    status = backend->put_inputs(plan->berth, cancel, &result->report, err);
    if (result_end_phase(result, PHASE_STAGE, status) < 0)
        return status;
    if (hooks && (status = hooks->on_staged(plan->context, result, err)) != 0)
        return status < 0 ? status : 0;

    status = backend->execute(plan->berth, plan->attendant, &result->report, err);
    if (result_end_phase(result, PHASE_EXECUTE, status) < 0)
        return status;
    result->ran = true;

    if (plan->collection)
        status = backend->collect(plan->berth, plan->collection, &result->harvest, err);
    if (result_end_phase(result, PHASE_COLLECT, status) < 0)
        return status;
    classify_run(plan->spec, &habitat, result);
    return hooks ? hooks->on_classified(plan->context, result, err) : 0;
}

int execute_plan(const ExecPlan *plan, RunResult *result, Error *err)
{
    int status;

    while ((status = attempt(plan, result, err)) == -ERROR_WORKER_LOST && !plan->has_host) {
        result->harvest.unkept_in = plan->collection ? plan->collection->sink : NULL;
        result_forget_attempt(result);
    }
    if (status == -ERROR_INTERRUPTED || status == -ERROR_CLUSTER_PROTOCOL)
        result->report.fate = FATE_LOST;
    return status;
}
