#include "check/verify.h"

#include <string.h>

#include "artifact/filetype.h"
#include "base/alloc.h"
#include "check/verifier.h"

enum { MAX_NAMED_FILES = 10 };

/* A type is an extension or a media type. NULL if it is neither. */
static const char *media_type_of(const char *type)
{
    AUTO_FREE char *name = alloc_printf("file.%s", strcmp(type, "text") == 0 ? "txt" : type);
    const FileType *known = filetype_by_name(name);

    if (strchr(type, '/'))
        return type;
    return known ? known->media_type : NULL;
}

int verify_admit(const RunRequest *request, const Expect *expect, Error *err)
{
    AUTO(strlist_free) StrList inputs = { 0 };
    AUTO(strlist_free) StrList artifacts = { 0 };

    for (size_t i = 0; i < expect->artifacts.count; i++) {
        const FileExpect *artifact = &expect->artifacts.items[i];
        if (artifact->type && !media_type_of(artifact->type))
            return error_set(err, ERROR_INVALID,
                             "expect.artifacts[%zu].type must be an extension such as csv, xlsx, "
                             "json or png, or a media type, not \"%.64s\"",
                             i, artifact->type);
        strlist_add(&artifacts, artifact->name);
    }

    bool inputs_are_tables = expect->query_count || expect->inputs.count;
    for (size_t i = 0; inputs_are_tables && i < request->input_count; i++)
        strlist_add(&inputs, request->inputs[i].name);
    if (expect_check_names(&expect->inputs, &inputs, err) < 0)
        return error_return(err);
    return expect_check_names(&expect->artifacts, &artifacts, err);
}

static void append_name(Buffer *names, size_t index, const char *name)
{
    if (index < MAX_NAMED_FILES)
        buffer_printf(names, "%s%.100s", index ? ", " : "; there is ", name);
}

static void check_input_is_there(const ParentRun *parent, const char *wanted, Checks *checks)
{
    AUTO_FREE char *name = alloc_printf("input/%s", wanted);
    AUTO(buffer_free) Buffer others = { 0 };

    for (size_t i = 0; i < parent->input_count; i++) {
        if (strcmp(parent->inputs[i].name, wanted) == 0) {
            checks_add(checks, name, LAYER_DATA, BLAME_NOTHING, "%s is there.", name);
            return;
        }
        append_name(&others, i, parent->inputs[i].name);
    }
    checks_add(checks, name, LAYER_DATA, BLAME_INPUT, "The input %s is missing%s.", wanted,
               buffer_bytes(&others).data);
}

static bool are_inputs_there(const ParentRun *parent, Checks *checks)
{
    const FileExpects *inputs = &parent->expect->inputs;

    for (size_t i = 0; i < inputs->count; i++)
        check_input_is_there(parent, inputs->items[i].name, checks);
    return !checks_worst(checks);
}

/* A helper's caveats cover the inputs too, and so replace any that were there. */
static void take_report(RunResult *result, TableReport *report)
{
    for (size_t i = 0; i < report->checks.count; i++)
        *ARRAY_PUSH(result->checks.items, result->checks.count) = report->checks.items[i];
    report->checks.count = 0;
    if (!report->has_caveats)
        return;
    caveats_free(&result->caveats);
    result->caveats = report->caveats;
    report->caveats = (Caveats){ 0 };
}

int verify_inputs(const ParentRun *parent, TableCheck *tables, RunResult *result, Error *err)
{
    AUTO(table_report_free) TableReport report = { 0 };

    if (!are_inputs_there(parent, &result->checks))
        return 0;

    int status = table_check_inputs(tables, parent, &report, err);
    take_report(result, &report);
    return status;
}

int verify_inputs_alone(const ParentRun *parent, Purpose purpose, TableReport *report, Error *err)
{
    return are_inputs_there(parent, &report->checks)
               ? table_client_run(parent, purpose, (Sample){ 0 }, report, err)
               : 0;
}

/* A name that claims nothing gives any text the type text/plain. The helper then parses it. */
static bool is_of_type(const StoredFile *file, const FileExpect *expected)
{
    const char *wanted = expected->type ? media_type_of(expected->type) : file->media_type;
    bool is_any_text = strcmp(file->media_type, "text/plain") == 0 &&
                       bytes_contains_any(bytes_of(wanted), WORDS("text/", "json"));

    return strcasecmp(wanted, file->media_type) == 0 || is_any_text ||
           (strcmp(wanted, "application/json") == 0 && strstr(file->media_type, "+json"));
}

/* Why the artifact won't do, in a new string; or NULL. */
static char *find_problem(const StoredFiles *artifacts, const Outputs *outputs,
                          const FileExpect *expected, Buffer *others)
{
    const StoredFile *made = stored_files_find(artifacts, expected->name);

    if (made && made->bytes == 0)
        return alloc_string("is empty");
    if (made && is_of_type(made, expected))
        return NULL;
    if (made)
        return alloc_printf("is %s, not %s", made->media_type, expected->type);
    for (size_t i = 0; i < outputs->rejected_count; i++) {
        const RejectedFile *file = &outputs->rejected[i];
        if (strcmp(file->name, expected->name) == 0)
            return alloc_printf("was rejected (%s: %s)", rejection_names[file->rejection.code],
                                file->rejection.reason);
    }
    if (strlist_has(&outputs->uncollected, expected->name))
        return alloc_string("is missing: it was written to the working directory, not to output/");

    for (size_t i = 0; i < artifacts->count; i++)
        append_name(others, i, artifacts->items[i].name);
    return alloc_string("is missing");
}

static void check_artifact(const ParentRun *parent, const Outputs *outputs,
                           const FileExpect *expected, Checks *checks)
{
    AUTO_FREE char *name = alloc_printf("output/%s", expected->name);
    AUTO(buffer_free) Buffer others = { 0 };
    AUTO_FREE char *problem = find_problem(parent->artifacts, outputs, expected, &others);

    if (!problem)
        checks_add(checks, name, LAYER_TECHNICAL, BLAME_NOTHING, "%s is there.", name);
    else
        checks_add(checks, name, LAYER_TECHNICAL, BLAME_ARTIFACT, "%s %s%s.", name, problem,
                   buffer_bytes(&others).data)
            ->hint = alloc_printf("%s %s", name, problem);
}

static void check_stdout(const StrList *wanted, Bytes printed, Checks *checks)
{
    for (size_t i = 0; i < wanted->count; i++) {
        if (bytes_contains(printed, wanted->items[i]))
            continue;
        checks_add(checks, "stdout", LAYER_BUSINESS, BLAME_RESULT,
                   "What the code printed lacks \"%.300s\".", wanted->items[i])
            ->hint = alloc_string("what the code printed lacks something that was asked for");
        return;
    }
    if (wanted->count)
        checks_add(checks, "stdout", LAYER_BUSINESS, BLAME_NOTHING,
                   "What the code printed has all that it should.");
}

bool verify_set_outcome(RunResult *result)
{
    static const Outcome outcomes[] = {
        [BLAME_RESULT] = OUTCOME_CHECK_FAILED,
        [BLAME_ARTIFACT] = OUTCOME_ARTIFACT_ERROR,
        [BLAME_EXPECTATION] = OUTCOME_EXPECT_ERROR,
        [BLAME_INPUT] = OUTCOME_INPUT_ERROR,
    };
    const Check *worst = checks_worst(&result->checks);

    if (worst)
        result_set_outcome(result, outcomes[worst->blame], "%s \"%.200s\" %s: %s",
                           result->ran ? "The check" : "The code was not run, because the check",
                           worst->name, worst->blame == BLAME_EXPECTATION ? "is broken" : "failed",
                           worst->detail);
    return worst != NULL;
}

static int check_content(const ParentRun *parent, TableCheck *tables, RunResult *result, Error *err)
{
    const Expect *expect = parent->expect;
    const Buffer *printed = &result->report.streams[STREAM_STDOUT];
    Checks *checks = &result->checks;
    AUTO(table_report_free) TableReport report = { 0 };

    if (table_check_outputs(tables, parent, &report, err) < 0)
        return error_return(err);
    take_report(result, &report);

    const Check *worst = checks_worst(checks);
    if (worst && worst->blame != BLAME_RESULT)
        return 0;
    check_stdout(&expect->stdout_contains, buffer_bytes(printed), checks);
    return expect->verifier_code.data ? verifier_run(parent, printed, checks, err) : 0;
}

int verify_result(const ParentRun *parent, TableCheck *tables, RunResult *result, Error *err)
{
    const Expect *expect = parent->expect;
    bool ran_well = result->outcome == OUTCOME_OK;
    Checks *checks = &result->checks;

    checks_add(checks, "exit", LAYER_TECHNICAL, ran_well ? BLAME_NOTHING : BLAME_RESULT, "%s",
               ran_well ? "The code exited with status 0, within its limits." : result->message);
    for (size_t i = 0; ran_well && i < expect->artifacts.count; i++)
        check_artifact(parent, &result->outputs, &expect->artifacts.items[i], checks);
    if (checks_worst(checks))
        table_check_skip_outputs(tables, parent);
    else if (check_content(parent, tables, result, err) < 0)
        return error_return(err);
    if (ran_well && !verify_set_outcome(result) && expect_verifies(expect))
        result->verified_by = expect->by_model ? VERIFIED_BY_MODEL : VERIFIED_BY_CALLER;
    return 0;
}
