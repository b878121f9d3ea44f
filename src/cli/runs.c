/* cloche runs: lists, shows, replays and verifies the audit records. */
#include <inttypes.h>

#include "audit/history.h"
#include "audit/replay.h"
#include "audit/tool_record.h"
#include "cli/build_request.h"
#include "cli/commands.h"
#include "cli/print_record.h"
#include "cli/terminal.h"
#include "store/hash_chain.h"

enum { MAX_NAMED_TENANTS = 10 };

static int explain_empty_list(const char *tenant, Store *store, Error *err)
{
    AUTO(strlist_free) StrList others = { 0 };

    if (store_list_other_tenants(store, tenant, MAX_NAMED_TENANTS, &others, err) < 0)
        return error_return(err);

    AUTO_FREE char *names = strlist_join(&others, ", ");
    terminal_print(stderr, "cloche: the tenant %s has no such runs%s%s", tenant,
                   others.count ? "; --tenant names another that has runs, such as " : "", names);
    return EXIT_SUCCESS;
}

static int list(const Settings *settings, Store *store, Error *err)
{
    RunFilter filter = { { settings->tenant, settings->cursor, .limit = settings->page_size },
                         settings->outcome,
                         settings->user,
                         settings->task_id };
    json_auto_t *page = NULL;

    if (history_list(store, &filter, &page, err) < 0)
        return error_return(err);
    if (settings->json) {
        json_print_line(json_incref(page));
        return EXIT_SUCCESS;
    }

    const json_t *runs = json_object_get(page, "runs");
    const char *cursor = json_text_at(page, "next_cursor");
    for (size_t i = 0; i < json_array_size(runs); i++)
        print_record_line(json_array_get(runs, i));
    if (cursor)
        fprintf(stderr, "cloche: there are older ones: add --cursor %s\n", cursor);
    else if (json_array_size(runs) == 0)
        return explain_empty_list(settings->tenant, store, err);
    return EXIT_SUCCESS;
}

static int read_named(const Settings *settings, Store *store, json_t **ret_record, Error *err)
{
    Id id;

    if (id_parse(settings->operands.items[1], &id) &&
        history_read(store, settings->tenant, &id, ret_record, err) != -ERROR_NOT_FOUND)
        return *ret_record ? 0 : error_return(err);
    return error_set(err, ERROR_INVALID,
                     "the tenant %s has no run with this id; --tenant names another",
                     settings->tenant);
}

static int show(const Settings *settings, Store *store, Error *err)
{
    json_auto_t *record = NULL;

    if (read_named(settings, store, &record, err) < 0)
        return error_return(err);
    if (settings->json)
        json_print_line(json_incref(record));
    else
        print_record(record);
    return EXIT_SUCCESS;
}

static int run_again(const Settings *settings, RunRequest *request, json_t *tool_calls,
                     json_t **ret_record, Error *err)
{
    RunConfig config = settings->engine;
    AUTO_CLOSE int signal_fd = -1;
    RunResult result = { 0 };
    Runner *runner;
    Run *run;

    if (command_catch_signals(&signal_fd, err) < 0 || command_new_runner(&config, &runner, err) < 0)
        return error_return(err);

    int status = runner_admit(runner, request, &run, err);
    if (status == 0)
        run_provide_tools(run, tool_record_provider(tool_calls));
    if (status == 0 &&
        !run_perform(run, &(ExecIO){ .cancel = { signal_fd, -1 }, .stdin_fd = -1 }, &result))
        status = error_set(err, ERROR_FAILED, "%s", result.message);
    if (status == 0)
        status = history_read(runner_store(runner), request->tenant, &result.id, ret_record, err);
    result_free(&result);
    runner_free(runner);
    return status;
}

static int replay(const Settings *settings, Store *store, Error *err)
{
    const Tenant *tenant = tenants_find(&settings->engine.tenants, settings->tenant);
    AUTO(request_free) RunRequest request = request_new();
    json_auto_t *before = NULL;
    json_auto_t *after = NULL;
    json_auto_t *tool_calls = NULL;

    request_set_tenant(&request, settings->tenant);
    if (read_named(settings, store, &before, err) < 0)
        return error_return(err);
    if (build_inputs_and_env(settings, &request, err) < 0 ||
        replay_compose(store, before, &tenant->pass_env, &request, &tool_calls, err) < 0) {
        error_prefix(err, "can't replay the run");
        return command_fail_as_usage(err);
    }
    if (json_is_true(json_object_get(before, "needs_vm")) && !tenant->has_vm)
        return error_set(
            err, ERROR_INVALID,
            "can't replay the run on the host's kernel, since its tenant had a VM: give "
            "--isolation vm, or the service's --config");
    if (run_again(settings, &request, tool_calls, &after, err) < 0)
        return error_return(err);

    json_auto_t *differences = replay_compare(before, after);
    bool is_same = json_array_size(differences) == 0;
    if (settings->json) {
        json_print_line(json_pack("{sO sO sb sO sO}", "run_id", json_object_get(after, "run_id"),
                                  "replay_of", json_object_get(before, "run_id"), "same", is_same,
                                  "differences", differences, "result", after));
    } else {
        print_differences(differences);
        printf("The replay, run %s, %s.\n", json_text_at(after, "run_id"),
               is_same ? "gave the same outcome, output and files" : "differs");
    }
    return is_same ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int verify(const Settings *settings, Store *store, Error *err)
{
    AUTO(audit_free) Audit audit = { 0 };

    if (store_verify(store, settings->head, &audit, err) < 0)
        return error_return(err);
    if (settings->json) {
        json_print_line(json_pack("{sb so sI sI sI so}", "ok", audit.fault_count == 0, "head",
                                  json_from_text(audit.head.text), "records",
                                  (json_int_t)audit.records, "trimmed", (json_int_t)audit.trimmed,
                                  "expired", (json_int_t)audit.expired, "faults",
                                  json_from_list(&audit.faults)));
    } else if (audit.fault_count) {
        for (size_t i = 0; i < audit.faults.count; i++)
            terminal_print(stdout, "BROKEN: %s", audit.faults.items[i]);
        printf("%" PRIu64 " fault(s) in %" PRIu64 " records.\n", audit.fault_count, audit.records);
    } else {
        terminal_print(stdout,
                       "The chain is whole: %" PRIu64 " records, %" PRIu64
                       " of them without content, after %" PRIu64 " that were trimmed.\nhead %s",
                       audit.records, audit.expired, audit.trimmed, audit.head.text);
    }
    return audit.fault_count ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_runs(Settings *settings, Error *err)
{
    static const Verb verbs[] = {
        { "list", NULL, list },
        { "show", "ID", show },
        { "replay", "ID", replay },
        { "verify", NULL, verify },
        { 0 },
    };

    return command_with_store("runs", verbs, settings, err);
}
