/* What a caller sends: runs, tasks, their expectations, the SQL in those, ranges and schemas. */
#include "agent/request.h"
#include "check/table_job.h"
#include "fuzz.h"
#include "http/range.h"
#include "model/exec_spec.h"
#include "model/json_schema.h"
#include "model/request_json.h"
#include "model/sql_query.h"

static void run(Bytes input)
{
    AUTO(request_free) RunRequest request = request_new();
    LimitPolicy policy = { .defaults = limits_unset(), .ceilings = limits_unset() };
    Error err;

    int status = request_parse(input, &request, &err);
    AUTO(spec_free) ExecSpec spec = spec_from_request(&request);
    if (status < 0 || spec_check(&spec, &err) < 0 ||
        limits_resolve(&spec.limits, &policy, &err) < 0) {
        assert(err.kind == ERROR_INVALID && *err.message);
        return;
    }
    for (size_t i = 0; i < request.input_count; i++) {
        const char *name = request.inputs[i].name;
        assert(*name && *name != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../"));
    }
    request_check_hosts("network.allow", &request.allowed_hosts, &request.allowed_hosts, &err);
    spec_may_draw(&spec);
}

static void task(Bytes input)
{
    AUTO(task_request_free) TaskRequest request = task_request_new();
    Error err;

    if (task_request_parse(input, &request, &err) < 0)
        assert(err.kind == ERROR_INVALID && *err.message);
    else
        task_request_check(&request, &err);
}

/* The table helper must accept whatever the service has. */
static void expectations(Bytes input)
{
    AUTO(expect_free) Expect expect = { 0 };
    AUTO(expect_free) Expect passed_on = { 0 };
    AUTO(table_job_free) TableJob job = { 0 };
    json_auto_t *root = NULL;
    Error err;

    if (json_parse_request(input, &root, &err) < 0 ||
        expect_read("expect", root, &expect, &err) < 0) {
        assert(err.kind == ERROR_INVALID && *err.message);
        return;
    }
    expect_concerns(&expect, &expect.inputs, "a.csv");
    expect_check_names(&expect.inputs, &(StrList){ (char *[]){ "a.csv", "b", NULL }, 2 }, &err);

    AUTO_FREE char *text = table_job_format(&job, &expect);
    assert(table_job_parse(bytes_of(text), &job, &passed_on, &err) == 0);
    assert(passed_on.query_count == expect.query_count);
}

static void sql(Bytes input)
{
    AUTO_FREE char *text = bytes_to_string(input);
    Error err;

    if (sql_check(text, &err) < 0) {
        assert(err.kind == ERROR_INVALID && *err.message);
        return;
    }

    AUTO(sql_lineage_free) SqlLineage lineage = sql_trace(text);
    sql_is_floating(&lineage, input.size % 100, "a");
    sql_mentions(text, "orders");
}

static void range(Bytes input)
{
    static const uint64_t sizes[] = { 0, 1, 1000, INT64_MAX };
    AUTO_FREE char *header = bytes_to_string(input);

    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        Range part = range_parse(header, sizes[i]);
        assert(part.start <= sizes[i] && part.size <= sizes[i] - part.start);
        assert(part.kind != RANGE_PART || part.size > 0);
    }
}

/* {"schema", "value"} */
static void tool_input(Bytes input)
{
    json_auto_t *root = NULL;
    uint64_t steps = 100000;
    Error err;

    if (json_parse_request(input, &root, &err) < 0 || !json_object_get(root, "value") ||
        json_schema_check("schema", json_object_get(root, "schema"), &err) < 0)
        return;
    if (json_schema_validate("input", json_object_get(root, "schema"),
                             json_object_get(root, "value"), &steps, &err) < 0)
        assert(err.kind == ERROR_INVALID && *err.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { run, task, expectations, sql, range, tool_input };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
