#include "check/subrun.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "engine/execute.h"

/* A caller may well give the code a tenth of a second, and not mean its checks by that. */
static const SandboxLimits least_limits = {
    .wall_ms = 5000,
    .cpu_ms = 5000,
    .memory_bytes = MIB(256),
    .processes = 32,
    .disk_bytes = MIB(16),
    .output_bytes = MIB(16),
};

ExecSpec subrun_new(const ParentRun *parent, ExecKind kind, Language language, Bytes code)
{
    const Limits least = { .sandbox = least_limits };
    ExecSpec subrun = {
        .kind = kind,
        .language = language,
        .code = code,
        .stdin_bytes = bytes_of(""),
        .environment = alloc_optional(parent->spec->environment),
    };

    memcpy(subrun.tenant, parent->spec->tenant, sizeof(subrun.tenant));
    for (const LimitSpec *limit = limit_specs; limit < limit_specs + LIMIT_COUNT; limit++)
        limit_set(&subrun.limits, limit,
                  MAX(limit_get(&parent->spec->limits, limit), limit_get(&least, limit)));
    return subrun;
}

/* A download is not repeated, so that the check sees the bytes that the code saw. */
void subrun_add_input(ExecSpec *subrun, const Input *input)
{
    Input *copy = ARRAY_PUSH(subrun->inputs, subrun->input_count);

    *copy = input_copy(input);
    free(TAKE_PTR(copy->alias));
    if (input->kind == INPUT_URL)
        input_set_file(copy, INPUT_STORED, alloc_string(input->download.copy_path));
}

void subrun_add_artifact(ExecSpec *subrun, const ParentRun *parent, const StoredFile *artifact)
{
    *ARRAY_PUSH(subrun->inputs, subrun->input_count) = (Input){
        .name = alloc_string(artifact->name),
        .kind = INPUT_STORED,
        .file.path = parent->sink->path(parent->sink->context, &artifact->id),
        .bytes = artifact->bytes,
        .sha256 = artifact->sha256,
        .as_output = true,
    };
}

int subrun_run(ExecSpec *subrun, const ParentRun *parent, RunResult *result, Error *err)
{
    const ExecIO io = { .cancel = *parent->cancel, .stdin_fd = -1 };
    Backend *backend = parent->backend;
    EnvInfo env_info;
    Lease *lease;

    if (execute_reserve(backend, subrun, parent->lease, &lease, &env_info, err) < 0)
        return error_return(err);

    ExecPlan plan = { backend, lease, &env_info, subrun, &io, .has_host = parent->lease != NULL };
    int status = execute_plan(&plan, result, err);
    backend->close(lease);
    if (status == 0 && result->report.ending.cause == KILLED_FOR_CANCEL)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (status == 0 && result->report.ending.cause == KILLED_FOR_HOST_MEMORY)
        return error_set(err, ERROR_NO_MEMORY, "the service ran short of memory");
    return status;
}
