#include "check/table_client.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"
#include "model/table_extension.h"

/* Loading, sorting and comparing each keep a copy. A packed file unpacks to many times its size. */
enum {
    SCRATCH_PER_BYTE = 6,
    SCRATCH_PER_PACKED_BYTE = 30,
};

typedef struct Answer {
    Findings *findings;
    Checks doing;
    bool is_done;
} Answer;

static void answer_free(Answer *answer)
{
    checks_free(&answer->doing);
}

void findings_free(Findings *findings)
{
    checks_free(&findings->checks);
    summaries_free(&findings->files);
    caveats_free(&findings->caveats);
}

static bool is_wanted(const Expect *expect, const FileExpects *listed, Purpose purpose,
                      const char *name)
{
    AUTO_FREE char *table = expect_table_name(listed, name);

    return purpose == PURPOSE_DESCRIBE ? table != NULL : expect_concerns(expect, listed, name);
}

static void gather_files(const Patron *patron, TableJob *job, ExecSpec *errand)
{
    const Expect *expect = patron->expect;

    for (size_t i = 0; i < patron->input_count; i++) {
        if (!is_wanted(expect, &expect->inputs, job->purpose, patron->inputs[i].name))
            continue;
        strlist_add(&job->inputs, patron->inputs[i].name);
        errand_add_input(errand, &patron->inputs[i]);
    }
    for (size_t i = 0; i < patron->artifacts->count; i++) {
        const StoredFile *artifact = &patron->artifacts->items[i];
        if (!is_wanted(expect, &expect->artifacts, job->purpose, artifact->name))
            continue;
        strlist_add(&job->outputs, artifact->name);
        errand_add_artifact(errand, patron, artifact);
    }
}

static uint64_t scratch_for(const ExecSpec *errand)
{
    uint64_t bytes = errand->limits.sandbox.disk_bytes;

    for (size_t i = 0; i < errand->input_count; i++) {
        bool is_packed = extension_is(path_extension(errand->inputs[i].name), EXTENSION_PACKED);

        bytes += errand->inputs[i].bytes * (is_packed ? SCRATCH_PER_PACKED_BYTE : SCRATCH_PER_BYTE);
    }
    return bytes;
}

static int read_check(const char *place, json_t *value, void *answer, Error *err)
{
    return check_read(place, value, &((Answer *)answer)->findings->checks, err);
}

static int read_file(const char *place, json_t *value, void *answer, Error *err)
{
    return summary_read(place, value, &((Answer *)answer)->findings->files, err);
}

static int read_caveats(const char *place, json_t *value, void *answer, Error *err)
{
    return caveats_read(place, value, &((Answer *)answer)->findings->caveats, err);
}

/* A last line with no end was cut off by a limit. */
static int read_answer(Bytes text, Answer *answer, Error *err)
{
    static const Field fields[] = {
        { "doing", check_read, offsetof(Answer, doing), false },
        { "check", read_check, 0, false },
        { "file", read_file, 0, false },
        { "caveats", read_caveats, 0, false },
        { "done", field_switch, offsetof(Answer, is_done), false },
        { 0 },
    };

    while (memchr(text.data, '\n', text.size)) {
        Bytes line = bytes_split(&text, '\n');
        json_auto_t *value = json_loadb(line.data, line.size, JSON_REJECT_DUPLICATES, NULL);
        if (field_object("its answer", value, fields, answer, err) < 0)
            return error_return(err);
    }
    return 0;
}

static char *name_limit(const RunResult *result, const SandboxLimits *limits)
{
    switch (result->outcome) {
    case OUTCOME_TIMEOUT:
        return alloc_printf(
            "the limit of %s",
            quantity_format(
                result->report.ending.cause == END_CPU ? limits->cpu_ms : limits->wall_ms, UNIT_MS)
                .text);
    case OUTCOME_OUT_OF_MEMORY:
        return alloc_printf("the limit of %s of memory",
                            quantity_format(limits->memory_bytes, UNIT_BYTES).text);
    case OUTCOME_OUTPUT_LIMIT:
        return alloc_string("the limit on what it may report");
    default:
        return NULL;
    }
}

static int conclude_unfinished(const Answer *answer, const ExecSpec *errand,
                               const RunResult *result, Error *err)
{
    AUTO_FREE char *limit = name_limit(result, &errand->limits.sandbox);
    Bytes errors = bytes_trim(buffer_bytes(&result->report.streams[STREAM_STDERR]));
    AUTO_FREE char *last_words = utf8_printable(utf8_tail(errors, 300));

    if (!limit || answer->doing.count == 0)
        return error_set(err, ERROR_FAILED, "the table helper ended with status %d: %s",
                         result_exit_code(result), last_words);

    const Check *doing = &answer->doing.items[answer->doing.count - 1];
    checks_add(&answer->findings->checks, doing->name, doing->layer,
               doing->blame == BLAME_NOTHING ? BLAME_EXPECTATION : doing->blame,
               "%s was stopped at %s, which the run's own limits can raise.", doing->detail, limit)
        ->hint = alloc_string("a file in output/ is too large to be checked");
    return 0;
}

int tables_examine(const Patron *patron, Purpose purpose, uint64_t sample_rows, Findings *findings,
                   Error *err)
{
    AUTO(job_free) TableJob job = { .purpose = purpose, .sample_rows = sample_rows };
    AUTO(spec_free)
    ExecSpec errand = errand_new(patron, EXEC_TABLE_JOB, LANGUAGE_SHELL, bytes_of(""));
    AUTO(answer_free) Answer answer = { .findings = findings };
    AUTO(result_free) RunResult result = { 0 };
    const Expect *expect = patron->expect;

    gather_files(patron, &job, &errand);
    if ((purpose == PURPOSE_CHECK_OUTPUTS ? job.outputs.count : errand.input_count) == 0 &&
        (purpose == PURPOSE_DESCRIBE || !expect->query_count))
        return 0;

    AUTO_FREE char *text = job_format(&job, expect);
    errand.code = bytes_of(text);
    errand.scratch_bytes = scratch_for(&errand);
    if (errand_run(&errand, patron, &result, err) < 0)
        return error_wrap(err, "run the table helper");
    if (read_answer(buffer_bytes(&result.report.streams[STREAM_STDOUT]), &answer, err) < 0) {
        err->kind = ERROR_FAILED;
        return error_wrap(err, "the table helper");
    }
    return answer.is_done ? 0 : conclude_unfinished(&answer, &errand, &result, err);
}
