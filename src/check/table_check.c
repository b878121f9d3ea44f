#include "check/table_check.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "check/answer_cache.h"

/* Of the artifacts of a sequel. For more, a helper's start-up no longer counts. */
#define MAX_HANDED_BYTES MIB(1)

static void dismiss_helper(TableCheck *check)
{
    AUTO(result_free) RunResult result = { 0 };

    if (check->helper)
        subrun_thread_join(TAKE_PTR(check->helper), &result, &(Error){ 0 });
}

/* With no input to read, it only gets ready while the code runs. */
static void start_idle_helper(TableCheck *check, const ParentRun *parent)
{
    AUTO(table_job_free) TableJob job = { .purpose = PURPOSE_CHECK_INPUTS };
    ParentRun bare = *parent;

    bare.input_count = 0;
    bare.store = NULL;
    table_call_free(&check->call);
    if (table_call_begin(&check->call, &bare, &job))
        check->helper = subrun_thread_start(&check->call.subrun, parent);
}

/* A helper that is evicted can't start again once it has been read from, but its job can. */
static int await_verdict(TableCheck *check, const ParentRun *parent, TableReport *report,
                         Error *err)
{
    AUTO(result_free) RunResult result = { 0 };

    check->helper = subrun_thread_start(&check->call.subrun, parent);
    if (check->helper && subrun_thread_read(check->helper, TABLE_JOB_DONE, &check->answer))
        return table_report_read(report, buffer_bytes(&check->answer), err);
    if (check->helper && subrun_thread_join(TAKE_PTR(check->helper), &result, err) == 0)
        return table_call_conclude(&check->call, &result, report, err);
    return table_call_run(&check->call, parent, report, err);
}

int table_check_inputs(TableCheck *check, const ParentRun *parent, TableReport *report, Error *err)
{
    AUTO(table_job_free) TableJob job = { .purpose = PURPOSE_CHECK_INPUTS };
    AUTO(buffer_free) Buffer kept = { 0 };

    if (!table_call_begin(&check->call, parent, &job))
        return 0;

    bool is_kept = answer_cache_read(parent, &check->call.key, &kept);
    if ((is_kept ? table_report_read(report, buffer_bytes(&kept), err)
                 : await_verdict(check, parent, report, err)) < 0)
        return error_return(err);
    check->precomputed = json_incref(report->precomputed);
    if (is_kept && check->precomputed)
        start_idle_helper(check, parent);
    return 0;
}

/* All that the helper says up to here is from before it has seen an artifact. */
static void await_precomputed(TableCheck *check, const ParentRun *parent)
{
    AUTO(table_report_free) TableReport report = { 0 };
    AUTO(buffer_free) Buffer answer = check->answer;

    check->answer = (Buffer){ 0 };
    if (!check->helper)
        return;
    if (!subrun_thread_read(check->helper, TABLE_JOB_READY, &answer)) {
        dismiss_helper(check);
        return;
    }
    if (check->precomputed || table_report_read(&report, buffer_bytes(&answer), &(Error){ 0 }) < 0)
        return;
    check->precomputed = json_incref(report.precomputed);
    if (report.is_repeatable)
        answer_cache_write(parent, &check->call.subrun, &check->call.key, buffer_bytes(&answer));
}

static bool write_sequel(const TableCall *call, Buffer *message)
{
    uint64_t bytes = 0;

    buffer_printf(message, "%s\n", call->text);
    for (size_t i = 0; i < call->subrun.input_count; i++) {
        const Input *artifact = &call->subrun.inputs[i];

        buffer_printf(message, "%" PRIu64 "\n", artifact->bytes);
        if ((bytes += artifact->bytes) > MAX_HANDED_BYTES ||
            file_read(AT_FDCWD, artifact->file.path, artifact->bytes, message) < 0)
            return false;
    }
    return true;
}

/* Its limits were not fresh, so it is not believed of a failure that one of them could cause. */
static bool try_sequel(TableCheck *check, const TableCall *call, TableReport *report)
{
    AUTO(buffer_free) Buffer message = { 0 };
    AUTO(buffer_free) Buffer answer = { 0 };

    if (!check->helper || !check->precomputed || !write_sequel(call, &message))
        return false;
    subrun_thread_write(check->helper, buffer_bytes(&message));
    if (subrun_thread_read(check->helper, TABLE_JOB_DONE, &answer) &&
        table_report_read(report, buffer_bytes(&answer), &(Error){ 0 }) == 0 &&
        (!checks_worst(&report->checks) || checks_worst(&report->checks)->blame == BLAME_RESULT))
        return true;
    table_report_free(report);
    return false;
}

int table_check_outputs(TableCheck *check, const ParentRun *parent, TableReport *report, Error *err)
{
    await_precomputed(check, parent);

    AUTO(table_job_free)
    TableJob job = { PURPOSE_CHECK_OUTPUTS, .precomputed = json_incref(check->precomputed) };
    AUTO(table_call_free) TableCall call = { 0 };
    bool is_answered = !table_call_begin(&call, parent, &job) || try_sequel(check, &call, report);

    /* A run has one subrun at a time. After the last, there is no need to wait for its end here. */
    if (!is_answered || report->needs_inputs || parent->expect->verifier_code.data)
        dismiss_helper(check);
    if (!is_answered && table_call_run(&call, parent, report, err) < 0)
        return error_return(err);
    if (!job.precomputed || !report->needs_inputs)
        return 0;
    table_report_free(report);
    return table_client_run(parent, PURPOSE_CHECK_OUTPUTS, (Sample){ 0 }, report, err);
}

void table_check_skip_outputs(TableCheck *check, const ParentRun *parent)
{
    await_precomputed(check, parent);
}

void table_check_end(TableCheck *check)
{
    dismiss_helper(check);
    table_call_free(&check->call);
    buffer_free(&check->answer);
    json_decref(check->precomputed);
    *check = (TableCheck){ 0 };
}
