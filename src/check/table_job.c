#include "check/table_job.h"

static const char *const purpose_names[] = { "describe",      "check inputs", "dry run",
                                             "check outputs", "look",         NULL };

/* Beside the expectations, which are as a caller may give them. */
static json_t *scripts_to_json(const Expect *expect)
{
    json_t *list = json_array();

    for (size_t i = 0; i < expect->query_count; i++)
        json_array_append_new(list, json_boolean(expect->queries[i].is_from_script));
    return list;
}

char *table_job_format(const TableJob *job, const Expect *expect)
{
    json_t *given = expect->json ? json_loads(expect->json, JSON_ALLOW_NUL, NULL) : json_object();

    return json_to_line(
        json_pack("{s{ss so so sI sb so} so so sO*}", "job", "purpose", purpose_names[job->purpose],
                  "inputs", json_from_list(&job->inputs), "outputs", json_from_list(&job->outputs),
                  "sample_rows", (json_int_t)job->sample.rows, "is_raw", job->sample.is_raw, "look",
                  table_look_to_json(&job->look), "expect", given, "from_script",
                  scripts_to_json(expect), "precomputed", job->precomputed));
}

static int read_purpose(const char *place, json_t *value, void *purpose, Error *err)
{
    return field_enum(place, value, purpose_names, purpose, err);
}

int table_job_parse(Bytes text, TableJob *job, Expect *expect, Error *err)
{
    static const Field fields[] = {
        { "purpose", read_purpose, offsetof(TableJob, purpose), true },
        { "inputs", field_list, offsetof(TableJob, inputs), true },
        { "outputs", field_list, offsetof(TableJob, outputs), true },
        { "sample_rows", field_count, offsetof(TableJob, sample.rows), true },
        { "is_raw", field_switch, offsetof(TableJob, sample.is_raw), false },
        { "look", table_look_read, offsetof(TableJob, look), false },
        { 0 },
    };
    json_auto_t *root = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);

    if (field_object("job", json_object_get(root, "job"), fields, job, err) < 0)
        return error_return(err);
    if (expect_read("expect", json_object_get(root, "expect"), expect, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < expect->query_count; i++)
        expect->queries[i].is_from_script =
            json_is_true(json_array_get(json_object_get(root, "from_script"), i));
    job->precomputed = json_incref(json_object_get(root, "precomputed"));
    return 0;
}

void table_job_free(TableJob *job)
{
    strlist_free(&job->inputs);
    strlist_free(&job->outputs);
    table_look_free(&job->look);
    json_decref(job->precomputed);
}
