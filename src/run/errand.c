#include "run/errand.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "run/classify.h"
#include "run/inputs.h"

/* A caller may well give the code a tenth of a second, and not mean its checks by that. */
static const SandboxLimits least_limits = {
    .wall_ms = 5000,
    .cpu_ms = 5000,
    .memory_bytes = MIB(256),
    .processes = 32,
    .disk_bytes = MIB(16),
    .output_bytes = MIB(16),
};

Errand errand_new(const Patron *patron, Language language, Bytes code)
{
    const RunRequest *request = patron->request;
    const Limits least = { .sandbox = least_limits };
    Errand errand = { .request = request_new() };

    request_set_tenant(&errand.request, request->tenant);
    errand.request.language = language;
    errand.request.code = (Buffer){ (char *)code.data, code.size, 0 };
    errand.request.environment = request->environment;
    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        limit_set(&errand.request.limits, spec,
                  MAX(limit_get(&request->limits, spec), limit_get(&least, spec)));
    return errand;
}

void errand_add_input(Errand *errand, const Input *input)
{
    *ARRAY_PUSH(errand->request.inputs, errand->request.input_count) = (Input){
        .name = input->name,
        .content = input->content,
        .host_path = input_path(input),
        .is_vetted = input->is_vetted,
        .bytes = input->bytes,
        .sha256 = input->sha256,
        .copied_bytes = input->copied_bytes,
    };
}

void errand_add_artifact(Errand *errand, const Patron *patron, const StoredFile *artifact)
{
    char *path = store_file_path(patron->store, &artifact->id);

    strlist_adopt(&errand->paths, path);
    *ARRAY_PUSH(errand->request.inputs, errand->request.input_count) = (Input){
        .name = artifact->name,
        .host_path = path,
        .bytes = artifact->bytes,
        .sha256 = artifact->sha256,
        .as_output = true,
    };
}

void errand_free(Errand *errand)
{
    free(errand->request.inputs);
    strlist_free(&errand->paths);
}

static int attempt(const Patron *patron, Berth *berth, Habitat *habitat, RunResult *result,
                   Error *err)
{
    const Attendant attendant = { .cancel = *patron->cancel, .stdin_fd = -1 };
    const Backend *backend = patron->backend;

    if (backend->open(berth, patron->cancel, habitat, &result->isolation, err) < 0 ||
        backend->put_inputs(berth, patron->cancel, &result->report, err) < 0)
        return error_return(err);
    return backend->execute(berth, &attendant, &result->report, err);
}

int errand_run(const Errand *errand, const Patron *patron, RunResult *result, Error *err)
{
    Backend *backend = patron->backend;
    Habitat reserved;
    Berth *berth;

    if (backend->reserve(backend, &errand->request, patron->berth, &berth, &reserved, err) < 0)
        return error_return(err);

    /* One that has a run starts again with that. */
    Habitat habitat = reserved;
    int status;
    while ((status = attempt(patron, berth, &habitat, result, err)) == -ERROR_WORKER_LOST &&
           !patron->berth) {
        result_free(result);
        habitat = reserved;
    }
    if (status == 0 && result->report.ending.cause == END_CANCELLED)
        status = error_set(err, ERROR_CANCELLED, "cancelled");
    if (status == 0 && result->report.ending.cause == END_HOST_MEMORY)
        status = error_set(err, ERROR_NO_MEMORY, "the service ran short of memory");
    if (status == 0) {
        result->ran = true;
        classify_run(&errand->request, &habitat, result);
    }
    backend->close(berth);
    return status;
}
