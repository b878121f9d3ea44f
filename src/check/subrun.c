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

ExecSpec errand_new(const Patron *patron, ExecKind kind, Language language, Bytes code)
{
    const Limits least = { .sandbox = least_limits };
    ExecSpec errand = {
        .kind = kind,
        .language = language,
        .code = code,
        .stdin_bytes = bytes_of(""),
        .environment = alloc_optional(patron->spec->environment),
    };

    memcpy(errand.tenant, patron->spec->tenant, sizeof(errand.tenant));
    for (const LimitSpec *limit = limit_specs; limit < limit_specs + LIMIT_COUNT; limit++)
        limit_set(&errand.limits, limit,
                  MAX(limit_get(&patron->spec->limits, limit), limit_get(&least, limit)));
    return errand;
}

/* A download is not repeated, so that the check sees the bytes that the code saw. */
void errand_add_input(ExecSpec *errand, const Input *input)
{
    Input *copy = ARRAY_PUSH(errand->inputs, errand->input_count);

    *copy = input_copy(input);
    free(TAKE_PTR(copy->alias));
    if (input->kind == INPUT_URL)
        input_set_file(copy, INPUT_STORED, alloc_string(input->download.copy_path));
}

void errand_add_artifact(ExecSpec *errand, const Patron *patron, const StoredFile *artifact)
{
    *ARRAY_PUSH(errand->inputs, errand->input_count) = (Input){
        .name = alloc_string(artifact->name),
        .kind = INPUT_STORED,
        .file.path = patron->sink->path(patron->sink->context, &artifact->id),
        .bytes = artifact->bytes,
        .sha256 = artifact->sha256,
        .as_output = true,
    };
}

int errand_run(ExecSpec *errand, const Patron *patron, RunResult *result, Error *err)
{
    const Attendant attendant = { .cancel = *patron->cancel, .stdin_fd = -1 };
    Backend *backend = patron->backend;
    Habitat habitat;
    Berth *berth;

    if (execute_reserve(backend, errand, patron->berth, &berth, &habitat, err) < 0)
        return error_return(err);

    ExecPlan plan = { backend, berth,      &habitat,
                      errand,  &attendant, .has_host = patron->berth != NULL };
    int status = execute_plan(&plan, result, err);
    backend->close(berth);
    if (status == 0 && result->report.ending.cause == END_CANCELLED)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (status == 0 && result->report.ending.cause == END_HOST_MEMORY)
        return error_set(err, ERROR_NO_MEMORY, "the service ran short of memory");
    return status;
}
