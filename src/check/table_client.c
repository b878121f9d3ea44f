#include "check/table_client.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"
#include "check/answer_cache.h"
#include "model/table_extension.h"

/* Loading, sorting and comparing each keep a copy. A packed file unpacks to many times its size. */
enum {
    SCRATCH_PER_BYTE = 6,
    SCRATCH_PER_PACKED_BYTE = 30,
};

void table_report_free(TableReport *report)
{
    checks_free(&report->checks);
    summaries_free(&report->files);
    caveats_free(&report->caveats);
    json_decref(report->findings);
    checks_free(&report->doing);
    json_decref(report->precomputed);
    *report = (TableReport){ 0 };
}

static bool is_wanted(const Expect *expect, const FileExpects *listed, const TableJob *job,
                      const char *name)
{
    AUTO_FREE char *table = expect_table_name(listed, name);

    if (job->purpose == PURPOSE_LOOK)
        return table_look_concerns(&job->look, name, table);

    /* A script may have read any of them. */
    if (job->purpose == PURPOSE_DRY_RUN && expect_has_script(expect))
        return table != NULL;
    return job->purpose == PURPOSE_DESCRIBE ? table != NULL : expect_concerns(expect, listed, name);
}

static void gather_files(const ParentRun *parent, TableJob *job, ExecSpec *subrun)
{
    const Expect *expect = parent->expect;

    for (size_t i = 0; !job->precomputed && i < parent->input_count; i++) {
        if (!is_wanted(expect, &expect->inputs, job, parent->inputs[i].name))
            continue;
        strlist_add(&job->inputs, parent->inputs[i].name);
        subrun_add_input(subrun, &parent->inputs[i]);
    }
    for (size_t i = 0; i < parent->artifacts->count; i++) {
        const StoredFile *artifact = &parent->artifacts->items[i];
        if (!is_wanted(expect, &expect->artifacts, job, artifact->name))
            continue;
        strlist_add(&job->outputs, artifact->name);
        subrun_add_artifact(subrun, parent, artifact);
    }
}

static uint64_t scratch_for(const ExecSpec *subrun)
{
    uint64_t bytes = subrun->limits.sandbox.disk_bytes;

    for (size_t i = 0; i < subrun->input_count; i++) {
        bool is_packed = extension_is(path_extension(subrun->inputs[i].name), EXTENSION_PACKED);

        bytes += subrun->inputs[i].bytes * (is_packed ? SCRATCH_PER_PACKED_BYTE : SCRATCH_PER_BYTE);
    }
    return bytes;
}

static int read_finding(const char *place, json_t *value, void *target, Error *err)
{
    json_t **findings = target;

    if (!json_is_object(value))
        return field_refuse(place, "an object", err);
    *findings = *findings ? *findings : json_array();
    return json_array_append(*findings, value);
}

static int read_caveats(const char *place, json_t *value, void *target, Error *err)
{
    TableReport *report = target;

    report->has_caveats = true;
    return caveats_read(place, value, &report->caveats, err);
}

/* Only a helper looks into it. */
static int read_opaque(const char *place, json_t *value, void *target, Error *err)
{
    json_t **kept = target;

    if (*kept)
        return field_refuse(place, "given once", err);
    *kept = json_incref(value);
    return 0;
}

/* A last line with no end was cut off by a limit. */
int table_report_read(TableReport *report, Bytes text, Error *err)
{
    static const Field fields[] = {
        { "doing", check_read, offsetof(TableReport, doing), false },
        { "check", check_read, offsetof(TableReport, checks), false },
        { "file", summary_read, offsetof(TableReport, files), false },
        { "caveats", read_caveats, 0, false },
        { "found", read_finding, offsetof(TableReport, findings), false },
        { "done", field_switch, offsetof(TableReport, is_done), false },
        { "precomputed", read_opaque, offsetof(TableReport, precomputed), false },
        { "repeatable", field_switch, offsetof(TableReport, is_repeatable), false },
        { "ready", field_switch, offsetof(TableReport, is_done), false },
        { "needs_inputs", field_switch, offsetof(TableReport, needs_inputs), false },
        { 0 },
    };

    while (memchr(text.data, '\n', text.size)) {
        Bytes line = bytes_split(&text, '\n');
        json_auto_t *value = json_loadb(line.data, line.size, JSON_REJECT_DUPLICATES, NULL);
        if (field_object("its answer", value, fields, report, err) < 0) {
            err->kind = ERROR_FAILED;
            return error_wrap(err, "the table helper");
        }
    }
    return 0;
}

static char *describe_limit(const RunResult *result, const SandboxLimits *limits)
{
    uint64_t ms = result->report.ending.cause == KILLED_FOR_CPU ? limits->cpu_ms : limits->wall_ms;

    switch (result->outcome) {
    case OUTCOME_TIMEOUT:
        return alloc_printf("the limit of %s", quantity_format(ms, UNIT_MS).text);
    case OUTCOME_OUT_OF_MEMORY:
        return alloc_printf("the limit of %s of memory",
                            quantity_format(limits->memory_bytes, UNIT_BYTES).text);
    case OUTCOME_OUTPUT_LIMIT:
        return alloc_string("the limit on what it may report");
    default:
        return NULL;
    }
}

static int conclude_unfinished(TableReport *report, const ExecSpec *subrun, const RunResult *result,
                               Error *err)
{
    AUTO_FREE char *limit = describe_limit(result, &subrun->limits.sandbox);
    Bytes errors = bytes_trim(buffer_bytes(&result->report.streams[STREAM_STDERR]));
    AUTO_FREE char *excerpt = utf8_printable(utf8_tail(errors, 300));

    if (!limit || report->doing.count == 0)
        return error_set(err, ERROR_FAILED, "the table helper ended with status %d: %s",
                         result_exit_code(result), excerpt);

    const Check *doing = &report->doing.items[report->doing.count - 1];
    checks_add(&report->checks, doing->name, doing->layer,
               doing->blame == BLAME_NOTHING ? BLAME_EXPECTATION : doing->blame,
               "%s was stopped at %s, which the run's own limits can raise.", doing->detail, limit)
        ->hint = alloc_string("a file in output/ is too large to be checked");
    return 0;
}

bool table_call_begin(TableCall *call, const ParentRun *parent, TableJob *job)
{
    const Expect *expect = parent->expect;
    ExecSpec *subrun = &call->subrun;

    *call =
        (TableCall){ .subrun = subrun_new(parent, EXEC_TABLE_JOB, LANGUAGE_SHELL, bytes_of("")) };
    gather_files(parent, job, subrun);
    if ((job->purpose == PURPOSE_CHECK_OUTPUTS ? job->outputs.count : subrun->input_count) == 0 &&
        job->purpose != PURPOSE_LOOK && (job->purpose == PURPOSE_DESCRIBE || !expect->query_count))
        return false;

    call->text = table_job_format(job, expect);
    subrun->code = bytes_of(call->text);
    subrun->scratch_bytes = scratch_for(subrun);

    /* A helper that has read an artifact may be in the code's hands. */
    if (job->purpose != PURPOSE_CHECK_OUTPUTS && !job->outputs.count)
        call->key = answer_cache_key(parent, subrun);
    return true;
}

int table_call_conclude(const TableCall *call, const RunResult *result, TableReport *report,
                        Error *err)
{
    if (table_report_read(report, buffer_bytes(&result->report.streams[STREAM_STDOUT]), err) < 0)
        return error_return(err);
    return report->is_done ? 0 : conclude_unfinished(report, &call->subrun, result, err);
}

int table_call_run(TableCall *call, const ParentRun *parent, TableReport *report, Error *err)
{
    AUTO(result_free) RunResult result = { 0 };
    Buffer *answer = &result.report.streams[STREAM_STDOUT];

    if (answer_cache_read(parent, &call->key, answer))
        return table_report_read(report, buffer_bytes(answer), err);
    if (subrun_run(&call->subrun, parent, &result, err) < 0)
        return error_wrap(err, "run the table helper");
    if (table_call_conclude(call, &result, report, err) < 0)
        return error_return(err);
    if (report->is_done && report->is_repeatable)
        answer_cache_write(parent, &call->subrun, &call->key, buffer_bytes(answer));
    return 0;
}

void table_call_free(TableCall *call)
{
    spec_free(&call->subrun);
    free(call->text);
    *call = (TableCall){ 0 };
}

static int run_job(const ParentRun *parent, TableJob *job, TableReport *report, Error *err)
{
    AUTO(table_call_free) TableCall call = { 0 };

    return table_call_begin(&call, parent, job) ? table_call_run(&call, parent, report, err) : 0;
}

int table_client_run(const ParentRun *parent, Purpose purpose, Sample sample, TableReport *report,
                     Error *err)
{
    AUTO(table_job_free) TableJob job = { .purpose = purpose, .sample = sample };

    return run_job(parent, &job, report, err);
}

int table_client_look(const ParentRun *parent, const TableLook *look, TableReport *report,
                      Error *err)
{
    AUTO(table_job_free) TableJob job = { .purpose = PURPOSE_LOOK, .look = table_look_copy(look) };

    return run_job(parent, &job, report, err);
}
