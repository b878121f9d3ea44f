#include "cli/print_record.h"

#include "base/alloc.h"
#include "base/utf8.h"
#include "cli/terminal.h"
#include "model/limits.h"

enum { SHOWN_VALUE_BYTES = 300 };

static const char *text_at(const json_t *object, const char *key)
{
    return bytes_of(json_text_at(object, key)).data;
}

static QuantityText quantity_at(const json_t *object, const char *key, Unit unit)
{
    return quantity_format((uint64_t)json_integer_value(json_object_get(object, key)), unit);
}

static void print_field(const char *label, const char *value)
{
    AUTO_FREE char *line = utf8_printable(bytes_of(value));

    if (*line)
        printf("%-12s %s\n", label, line);
}

static void print_words(const char *label, const json_t *list)
{
    AUTO(buffer_free) Buffer line = { 0 };

    for (size_t i = 0; i < json_array_size(list); i++)
        buffer_printf(&line, "%s%s", i ? ", " : "",
                      bytes_of(json_string_value(json_array_get(list, i))).data);
    print_field(label, buffer_bytes(&line).data);
}

static char *describe_file(const json_t *file)
{
    if (!*text_at(file, "sha256"))
        return alloc_string(text_at(file, "name"));
    return alloc_printf("%s, %s, sha256 %s", text_at(file, "name"),
                        quantity_at(file, "bytes", UNIT_BYTES).text, text_at(file, "sha256"));
}

static char *describe_rejection(const json_t *file)
{
    return alloc_printf("%s (%s: %s)", text_at(file, "name"), text_at(file, "code"),
                        text_at(file, "reason"));
}

static char *describe_check(const json_t *check)
{
    return alloc_printf(
        "%s %s%s%s", json_is_true(json_object_get(check, "passed")) ? "passed:" : "FAILED:",
        text_at(check, "name"), *text_at(check, "detail") ? ". " : "", text_at(check, "detail"));
}

static char *describe_event(const json_t *event)
{
    return alloc_printf("%s (%s, says the %s)", text_at(event, "detail"), text_at(event, "kind"),
                        text_at(event, "source"));
}

static char *describe_connection(const json_t *entry)
{
    return alloc_printf("%s:%s, %s", text_at(entry, "host"),
                        quantity_at(entry, "port", UNIT_COUNT).text, text_at(entry, "status"));
}

/* A run may have made a thousand. */
static void print_tool_calls(const json_t *calls)
{
    json_auto_t *counts = json_object();
    const char *label = "Tool calls";
    const char *kind;
    json_t *count;

    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);
        AUTO_FREE char *key =
            alloc_printf("%s, %s", text_at(call, "name"), text_at(call, "status"));

        json_object_set_new(counts, key,
                            json_integer(json_integer_value(json_object_get(counts, key)) + 1));
    }
    json_object_foreach (counts, kind, count) {
        AUTO_FREE char *line = alloc_printf("%s: %jd", kind, (intmax_t)json_integer_value(count));

        print_field(label, line);
        label = "";
    }
}

static void print_lists(const json_t *record)
{
    static const struct {
        const char *label;
        const char *key;
        char *(*describe)(const json_t *item);
    } lists[] = {
        { "Inputs", "inputs", describe_file },
        { "Artifacts", "artifacts", describe_file },
        { "Rejected", "rejected_artifacts", describe_rejection },
        { "Checks", "checks", describe_check },
        { "SECURITY", "security_events", describe_event },
        { "Connections", "connections", describe_connection },
    };

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        const json_t *items = json_object_get(record, lists[i].key);
        for (size_t j = 0; j < json_array_size(items); j++) {
            AUTO_FREE char *line = lists[i].describe(json_array_get(items, j));
            print_field(j ? "" : lists[i].label, line);
        }
    }
}

static void print_resources(const json_t *record)
{
    const json_t *usage = json_object_get(record, "resource_usage");
    const json_t *environment = json_object_get(record, "environment");
    const json_t *inventory = json_object_get(record, "inventory");
    AUTO(buffer_free) Buffer line = { 0 };

    buffer_printf(&line, "%s, digest %.16s", text_at(environment, "name"),
                  text_at(environment, "digest"));
    if (*text_at(inventory, "python"))
        buffer_printf(&line, ", Python %s with %zu packages (--json lists them)",
                      text_at(inventory, "python"),
                      json_object_size(json_object_get(inventory, "packages")));
    print_field("Environment", environment ? line.data : "");

    line.size = 0;
    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        buffer_printf(&line, "%s%s %s", line.size ? ", " : "", spec->name,
                      quantity_at(json_object_get(record, "limits"), spec->name, spec->unit).text);
    print_field("Limits", line.data);

    line.size = 0;
    buffer_printf(&line, "%s, %s of CPU, %s of memory; exit code %s",
                  quantity_at(usage, "wall_ms", UNIT_MS).text,
                  quantity_at(usage, "cpu_ms", UNIT_MS).text,
                  quantity_at(usage, "peak_memory_bytes", UNIT_BYTES).text,
                  quantity_at(record, "exit_code", UNIT_COUNT).text);
    print_field("Used", json_is_integer(json_object_get(record, "exit_code")) ? line.data : "");
}

void print_record(const json_t *record)
{
    static const char *const plain[][2] = {
        { "Run", "run_id" },
        { "Outcome", "outcome" },
        { "Message", "message" },
        { "Verified by", "verified_by" },
        { "Tenant", "tenant" },
        { "User", "user" },
        { "Task", "task_id" },
        { "Key", "key_id" },
        { "Replay of", "replay_of" },
        { "Started", "created_at" },
        { "Ended", "finished_at" },
        { "Language", "language" },
        { "Code sha256", "code_sha256" },
        { "Chain link", "chain_link" },
    };
    static const char *const texts[][2] = {
        { "Code", "code" },
        { "Stdin", "stdin" },
        { "Stdout", "stdout_excerpt" },
        { "Stderr", "stderr_excerpt" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
        print_field(plain[i][0], text_at(record, plain[i][1]));
    print_field("Status", *text_at(record, "outcome") ? "" : text_at(record, "status"));
    print_resources(record);
    print_words("Arguments", json_object_get(record, "args"));
    print_words("Variables", json_object_get(record, "env_names"));
    print_words("Hosts", json_object_get(json_object_get(record, "network"), "allow"));
    print_words("Mounts", json_object_get(json_object_get(record, "file_policy"), "mounts"));
    print_lists(record);
    print_tool_calls(json_object_get(record, "tool_calls"));
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        if (json_string_length(json_object_get(record, texts[i][1])) == 0)
            continue;
        printf("\n%s:\n", texts[i][0]);
        terminal_quote(stdout, "  ", json_to_bytes(json_object_get(record, texts[i][1])));
    }
}

void print_record_line(const json_t *record)
{
    const char *outcome = text_at(record, "outcome");

    terminal_print(stdout, "%s  %.19sZ  %-15s %-10s %8s  %s", text_at(record, "run_id"),
                   text_at(record, "created_at"), *outcome ? outcome : text_at(record, "status"),
                   text_at(record, "language"),
                   quantity_at(json_object_get(record, "resource_usage"), "wall_ms", UNIT_MS).text,
                   text_at(record, "user"));
}

/* Two long texts are shown from shortly before they part. */
static size_t common_start(const char *was, const char *now)
{
    size_t size = 0;

    while (was[size] && was[size] == now[size])
        size++;
    return size < SHOWN_VALUE_BYTES / 2 ? 0 : size - SHOWN_VALUE_BYTES / 4;
}

void print_differences(const json_t *differences)
{
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        AUTO_FREE char *was = json_dumps(json_object_get(difference, "was"), JSON_ENCODE_ANY);
        AUTO_FREE char *now = json_dumps(json_object_get(difference, "now"), JSON_ENCODE_ANY);
        size_t skipped = common_start(was, now);

        terminal_print(stdout, "%s differs\n  was: %s%.*s\n  now: %s%.*s",
                       text_at(difference, "field"), skipped ? "…" : "", SHOWN_VALUE_BYTES,
                       was + skipped, skipped ? "…" : "", SHOWN_VALUE_BYTES, now + skipped);
    }
}
