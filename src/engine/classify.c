#include "engine/classify.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <uninorm.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"
#include "engine/bash_syntax.h"
#include "engine/fault.h"
#include "engine/missing_package.h"
#include "sandbox/layout.h"

enum {
    EXIT_DATA_ERROR = 2,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NO_COMMAND = 127,
    QUOTE_BYTES = 300,
    TAIL_BYTES = 65536,
    UNSEEN_DISK_BYTES = 64 << 20, /* what can be written between two samples */
};

typedef struct Case {
    const ExecSpec *spec;
    const LanguageSpec *language;
    const EnvInfo *env_info;
    RunResult *result;
    const ExitInfo *ending;
    const Fault *fault;
    int exit_code;
    Bytes errors; /* the end of stderr */
} Case;

/* Concludes the run and returns true if the rule applies. */
typedef bool (*Rule)(const Case *c);

#define CONCLUDE(c, ...) (result_set_outcome((c)->result, __VA_ARGS__), true)
#define LIMIT(c, name, unit) (quantity_format((c)->spec->limits.sandbox.name, unit).text)

static bool is_in_sandbox(const Case *c, const char *path)
{
    static const char *const folders[] = {
        SANDBOX_WRITABLE, "/var/tmp", "/usr", "/bin", "/sbin", "/lib", "/lib64",
    };

    if (spec_is_step(c->spec) && path_is_within(path, SANDBOX_SESSION_HOME))
        return true;

    /* There, what is missing is a process that has ended; what is refused is another's. */
    if (path_is_within(path, "/proc"))
        return c->fault->cause == CAUSE_NO_FILE ||
               (*c->result->report.slot_root.text &&
                (path_is_within(path, "/proc/self") || strcmp(path, "/proc") == 0));
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (path_is_within(path, folders[i]))
            return true;
    for (size_t i = 0; i < c->env_info->visible_paths->count; i++)
        if (path_is_within(path, c->env_info->visible_paths->items[i]))
            return true;
    return false;
}

static const char *relative_to_workspace(const char *path)
{
    const char *inside = SANDBOX_WORKSPACE "/";

    return bytes_starts_with(bytes_of(path), inside) ? path + strlen(inside) : path;
}

/* For an operator's mount of that name, SANDBOX_DATA is a folder like any other. */
static bool data_leads_to_output(const Case *c)
{
    return !strlist_has(c->env_info->visible_paths, SANDBOX_DATA);
}

/* The input that `path` is, where output/ shows them. A step may have been shown them earlier. */
static const Input *find_input_in_output(const Case *c, const char *path)
{
    const ExecSpec *given = spec_of_sandbox(c->spec);
    bool are_shown = data_leads_to_output(c) && !c->spec->edits_inputs &&
                     (spec_is_step(c->spec) || spec_looks_in_data(c->spec));

    if (!are_shown || !bytes_starts_with(bytes_of(path), SANDBOX_OUTPUT "/"))
        return NULL;
    for (size_t i = 0; i < given->input_count; i++)
        if (strcmp(given->inputs[i].name, path + strlen(SANDBOX_OUTPUT "/")) == 0)
            return &given->inputs[i];
    return NULL;
}

/* A path as the code is likely to have written it. */
static char *name_for_code(const Case *c, const char *path)
{
    if (path_is_within(path, SANDBOX_OUTPUT) && data_leads_to_output(c) &&
        spec_looks_in_data(c->spec))
        return alloc_printf(SANDBOX_DATA "%s", path + strlen(SANDBOX_OUTPUT));
    return alloc_string(relative_to_workspace(path));
}

/* With a slash before it, so that one name can end another only as a whole. */
static char *composed(const char *path)
{
    AUTO_FREE char *whole = alloc_printf("/%s", path);
    size_t size;
    uint8_t *normal = u8_normalize(UNINORM_NFC, (uint8_t *)whole, strlen(whole) + 1, NULL, &size);

    return normal ? (char *)normal : TAKE_PTR(whole);
}

static bool has_ending(const char *text, const char *ending)
{
    return bytes_equal(bytes_tail(bytes_of(text), strlen(ending)), ending);
}

/* The input whose name looks the same as the end of `path`, but has other bytes. */
static const Input *find_input_in_other_form(const Case *c, const char *path)
{
    const ExecSpec *given = spec_of_sandbox(c->spec);
    AUTO_FREE char *wanted = composed(path);

    for (size_t i = 0; i < given->input_count; i++) {
        const char *name = given->inputs[i].name;
        AUTO_FREE char *normal = composed(name);

        if ((has_ending(wanted, normal) && !has_ending(path, name)) ||
            (strcmp(path_base(wanted), path_base(normal)) == 0 &&
             strcmp(path_base(path), path_base(name)) != 0))
            return &given->inputs[i];
    }
    return NULL;
}

static bool is_an_input(const Case *c, const char *path)
{
    const char *name = relative_to_workspace(path);
    const ExecSpec *given = spec_of_sandbox(c->spec);

    for (size_t i = 0; given->layout == LAYOUT_FLAT && i < given->input_count; i++) {
        const Input *input = &given->inputs[i];
        if (strcmp(input->name, name) == 0 || (input->alias && strcmp(input->alias, name) == 0))
            return true;
    }
    return path_is_within(path, SANDBOX_INPUT) || find_input_in_output(c, path);
}

static bool was_starting_program(const Case *c)
{
    return c->exit_code == EXIT_NOT_EXECUTABLE ||
           bytes_contains_any(c->errors, WORDS("_execute_child", "os.exec", "spawn"));
}

/* In the working directory only the inputs and the script are read-only, each by a mount. */
static bool was_changing_input(const Case *c)
{
    const char *path = c->fault->subject;
    Cause cause = c->fault->cause;

    /*
     * A mounted file may have another owner, and the kernel looks at its mode before its mount.
     * Every input can be read, so all that can be refused is to change it or to run it.
     */
    if (cause == CAUSE_NOT_PERMITTED)
        return is_an_input(c, path) && (c->fault->writing || !was_starting_program(c));
    if (!path_is_within(path, SANDBOX_WORKSPACE) ||
        strcmp(path_base(path), c->language->script) == 0)
        return cause == CAUSE_READ_ONLY && path_is_within(path, SANDBOX_INPUT);

    /* A name alone may have been relative to any folder, as after a cd or within rmtree(). */
    return cause == CAUSE_MOUNTED ||
           (cause == CAUSE_READ_ONLY &&
            (path_is_within(path, SANDBOX_INPUT) || spec_find_same_basename(c->spec, path)));
}

/* A failed rename onto an input may name only its other end, as `sed -i` does. */
static const char *changed_input(const Case *c)
{
    const ExecSpec *spec = spec_of_sandbox(c->spec);
    bool unnamed =
        c->fault->cause == CAUSE_MOUNTED && !spec_find_same_basename(spec, c->fault->subject);

    for (size_t i = 0; unnamed && i < spec->input_count; i++)
        if (bytes_contains(c->spec->code, spec->inputs[i].name))
            return spec->inputs[i].name;
    return relative_to_workspace(c->fault->subject);
}

/* A shell and Node name a path as it was given, which may have been relative to that folder. */
static bool enters_data(const Case *c)
{
    return bytes_contains_any(
        c->spec->code, WORDS("cd " SANDBOX_DATA, "chdir('" SANDBOX_DATA, "chdir(\"" SANDBOX_DATA));
}

/* A hosted interpreter lets code change its files in SANDBOX_DATA, so to try that is a slip. */
static const Input *find_changed_input_in_output(const Case *c)
{
    const char *path = c->fault->subject;

    if (!path || !was_changing_input(c) || path_is_within(path, SANDBOX_INPUT))
        return NULL;
    if (!path_is_within(path, SANDBOX_OUTPUT) && !enters_data(c))
        return NULL;

    const Input *input = find_input_in_output(c, path);
    AUTO_FREE char *guess = alloc_printf(SANDBOX_OUTPUT "/%s", changed_input(c));
    return input ? input : find_input_in_output(c, guess);
}

/* The kernel does not report a file that it refuses, so these rest on the program's own report. */
static void note_file_denial(const Case *c)
{
    const Fault *fault = c->fault;
    EventList *events = &c->result->report.events;
    bool refused = fault->cause == CAUSE_NO_FILE || fault->cause == CAUSE_NOT_PERMITTED;

    if (!fault->subject)
        return;
    if (was_changing_input(c) && !find_changed_input_in_output(c))
        event_add(events, EVENT_FILESYSTEM, SOURCE_PROGRAM, "tried to write to the read-only %s",
                  changed_input(c));
    if (refused && fault->reading && !is_in_sandbox(c, fault->subject) &&
        !spec_find_same_basename(c->spec, fault->subject) &&
        !find_input_in_other_form(c, fault->subject))
        event_add(events, EVENT_FILESYSTEM, SOURCE_PROGRAM, "tried to read %s, outside the sandbox",
                  fault->subject);
}

static bool denied(const Case *c)
{
    const EventList *events = &c->result->report.events;

    return events->count && CONCLUDE(c, OUTCOME_DENIED, "The code %s.", events->items[0].detail);
}

static bool cancelled(const Case *c)
{
    return c->ending->cause == KILLED_FOR_CANCEL &&
           CONCLUDE(c, OUTCOME_CANCELLED, "The run was cancelled.");
}

static bool host_out_of_memory(const Case *c)
{
    bool is_in_vm = bytes_equal(bytes_of(c->result->isolation.mode), ISOLATION_VM);

    return c->ending->cause == KILLED_FOR_HOST_MEMORY &&
           CONCLUDE(c, OUTCOME_INTERRUPTED,
                    "The run was interrupted because the service ran short of memory (the setting "
                    "%s). The code was within its own limit, and may be tried again.",
                    is_in_vm ? "vm-memory" : "total-memory");
}

/*
 * Node aborts at the size of heap that it was given, which is most of the limit unless the code has
 * chosen another. An allocation that was refused has met no limit.
 */
static bool out_of_memory(const Case *c)
{
    bool heap_is_full =
        c->exit_code == 128 + SIGABRT && bytes_contains(c->errors, "JavaScript heap out of memory");

    if (c->ending->cause == KILLED_FOR_MEMORY ||
        (heap_is_full && c->ending->peak_memory_bytes >= c->spec->limits.sandbox.memory_bytes / 2))
        return CONCLUDE(c, OUTCOME_OUT_OF_MEMORY, "The code needed more than its %s of memory.",
                        LIMIT(c, memory_bytes, UNIT_BYTES));
    return ((heap_is_full && c->language->has_node_heap) ||
            (c->fault->type && c->fault->cause == CAUSE_NO_MEMORY)) &&
           CONCLUDE(c, OUTCOME_OUT_OF_MEMORY,
                    "The code asked for memory that it could not be given.");
}

static bool output_limit(const Case *c)
{
    return c->ending->cause == KILLED_FOR_OUTPUT &&
           CONCLUDE(c, OUTCOME_OUTPUT_LIMIT, "The code printed more than its %s and was stopped.",
                    LIMIT(c, output_bytes, UNIT_BYTES));
}

/*
 * A program may remove its files as it fails. A large disk takes so long to fill that it was seen
 * to be nearly full. For a small one there are only the run's memory, which its files count toward,
 * and an interpreter's report of the failed call.
 */
static bool disk_may_have_been_full(const Case *c)
{
    uint64_t limit = c->spec->limits.sandbox.disk_bytes;

    if (limit > UNSEEN_DISK_BYTES)
        return c->ending->peak_disk_bytes >= MAX(limit / 2, limit - UNSEEN_DISK_BYTES);
    return c->fault->type || c->ending->peak_memory_bytes >= limit ||
           c->ending->peak_disk_bytes >= limit / 2;
}

/* A program that met this limit or the next, coped and said nothing has not been broken by it. */
static bool disk_limit(const Case *c)
{
    bool complained = bytes_contains(c->errors, "No space left on device");
    bool failed = c->exit_code != 0;
    bool broken =
        c->result->report.disk_was_full
            ? failed || complained
            : (c->fault->cause == CAUSE_NO_SPACE || (failed && complained && !c->fault->type)) &&
                  disk_may_have_been_full(c) && !bytes_contains(c->spec->code, "/dev/full");

    return (broken || c->ending->cause == KILLED_FOR_DISK) &&
           CONCLUDE(c, OUTCOME_DISK_LIMIT, "The code filled its %s of disk.",
                    LIMIT(c, disk_bytes, UNIT_BYTES));
}

/* A cgroup counts each refusal. The watchdog can miss one, which an interpreter then reports. */
static bool process_limit(const Case *c)
{
    bool complained = bytes_contains_any(
        c->errors, WORDS("Cannot fork", "fork: retry", "fork: Resource", "can't start new thread"));
    bool broken = c->ending->out_of_processes
                      ? c->exit_code != 0 || complained
                      : c->fault->cause == CAUSE_NO_FORK && c->fault->type &&
                            strcmp(c->result->isolation.memory, "watchdog") == 0;

    return broken && CONCLUDE(c, OUTCOME_PROCESS_LIMIT,
                              "The code wanted more than its %s processes and threads.",
                              LIMIT(c, processes, UNIT_COUNT));
}

static bool timeout(const Case *c)
{
    if (c->ending->cause == KILLED_FOR_CPU)
        return CONCLUDE(c, OUTCOME_TIMEOUT, "The code was stopped after its %s of CPU time.",
                        LIMIT(c, cpu_ms, UNIT_MS));
    return c->ending->cause == KILLED_FOR_WALL_TIME &&
           CONCLUDE(c, OUTCOME_TIMEOUT, "The code was stopped after its %s.",
                    LIMIT(c, wall_ms, UNIT_MS));
}

static bool missing_package(const Case *c)
{
    return missing_package_conclude(c->spec, c->env_info, c->result);
}

static bool is_one_quoted_name(Bytes text)
{
    return text.size >= 2 && (text.data[0] == '\'' || text.data[0] == '"') &&
           memchr(text.data + 1, text.data[0], text.size - 1) == text.data + text.size - 1;
}

static bool data_error(const Case *c)
{
    static const char mark[] = "DATA_ERROR:";
    Bytes rest = buffer_bytes(&c->result->report.streams[STREAM_STDERR]);

    while (c->exit_code == EXIT_DATA_ERROR && rest.size) {
        Bytes line = bytes_split(&rest, '\n');
        if (!bytes_starts_with(line, mark))
            continue;

        Bytes text = bytes_trim(bytes_skip(line, strlen(mark)));
        AUTO_FREE char *quote = utf8_printable(utf8_head(text, QUOTE_BYTES));
        if (is_one_quoted_name(text))
            return CONCLUDE(c, OUTCOME_CODE_ERROR,
                            "The code blamed the data, but it had caught a KeyError for %s.",
                            quote);
        return CONCLUDE(c, OUTCOME_INPUT_ERROR, "The code found a problem with the data: %s",
                        quote);
    }
    return false;
}

static bool input_in_output(const Case *c)
{
    const Input *input = find_changed_input_in_output(c);

    return input &&
           CONCLUDE(c, OUTCOME_CODE_ERROR,
                    "The code can't change " SANDBOX_DATA "/%s, or output/%s, which is the "
                    "same file: it is an input. Save the result under another name.",
                    input->name, input->name);
}

static bool other_unicode_form(const Case *c)
{
    if (!c->fault->subject || c->fault->cause != CAUSE_NO_FILE || c->fault->writing)
        return false;

    const Input *input = find_input_in_other_form(c, c->fault->subject);
    if (!input)
        return false;

    AUTO_FREE char *path = name_for_code(c, c->fault->subject);
    AUTO_FREE char *normal = composed(input->name);
    return CONCLUDE(c, OUTCOME_CODE_ERROR,
                    "There is no %s; the name of input/%s looks the same, but is in another "
                    "Unicode form (%s). Take the name from a listing of its folder.",
                    path, input->name, strcmp(normal + 1, input->name) == 0 ? "NFC" : "NFD");
}

static bool wrong_place(const Case *c)
{
    const Fault *fault = c->fault;

    if (!fault->subject || (fault->cause != CAUSE_NO_FILE && fault->cause != CAUSE_READ_ONLY))
        return false;

    AUTO_FREE char *path = name_for_code(c, fault->subject);
    const Input *input = spec_find_same_basename(c->spec, path);
    if (!fault->writing && input)
        return CONCLUDE(c, OUTCOME_CODE_ERROR, "There is no %s; the file is at input/%s.", path,
                        input->name);
    if (!fault->reading && !fault->writing && !is_in_sandbox(c, fault->subject))
        return CONCLUDE(c, OUTCOME_CODE_ERROR,
                        "There is no %s; inputs are in input/ and new files go in output/.", path);
    return fault->writing && !path_is_within(fault->subject, SANDBOX_OUTPUT) &&
           CONCLUDE(c, OUTCOME_CODE_ERROR, "The code can't write to %s; files go in output/.",
                    path);
}

static bool failure(const Case *c)
{
    const Fault *fault = c->fault;
    int signal = result_signal(c->result);

    if (fault->type) {
        Bytes rest = bytes_of(fault->message);
        AUTO_FREE char *quote = utf8_printable(utf8_head(bytes_split(&rest, '\n'), QUOTE_BYTES));
        AUTO_FREE char *where = alloc_printf(" on line %u", fault->line);
        return CONCLUDE(c, OUTCOME_CODE_ERROR, "The code raised %s%s%s%s", fault->type,
                        fault->line ? where : "", *quote ? ": " : ".", quote);
    }
    if (signal)
        return CONCLUDE(c, OUTCOME_CODE_ERROR, "The code was killed by signal %d (%s).", signal,
                        sigdescr_np(signal) ? sigdescr_np(signal) : "real-time");
    return c->exit_code &&
           CONCLUDE(c, OUTCOME_CODE_ERROR, "The code exited with status %d.", c->exit_code);
}

static bool success(const Case *c)
{
    const Outputs *outputs = &c->result->outputs;
    const Buffer *streams = c->result->report.streams;
    size_t count = outputs->artifacts.count;
    size_t displays = outputs->displays.count + outputs->text_count;

    if (count)
        return CONCLUDE(c, OUTCOME_OK, "The code ran and made %zu file%s.", count,
                        count == 1 ? "" : "s");
    if (outputs->text_count && !spec_is_step(c->spec))
        return CONCLUDE(c, OUTCOME_OK, "The code ran and made %zu display%s.", displays,
                        displays == 1 ? "" : "s");
    if (outputs->displays.count)
        return CONCLUDE(c, OUTCOME_OK, "The code ran and showed %zu figure%s.",
                        outputs->displays.count, outputs->displays.count == 1 ? "" : "s");
    if (!streams[STREAM_STDOUT].size && !streams[STREAM_STDERR].size && !outputs->rejected_total &&
        !outputs->uncollected.count && !spec_is_step(c->spec))
        return CONCLUDE(c, OUTCOME_OK, "The code ran, but printed nothing and wrote nothing.");
    return CONCLUDE(c, OUTCOME_OK, "The code ran.");
}

/* In order of rank. A run that met a limit and then hung is charged to that limit. */
static const Rule rules[] = {
    denied,        cancelled,       host_out_of_memory,
    out_of_memory, output_limit,    disk_limit,
    process_limit, timeout,         missing_package,
    data_error,    input_in_output, other_unicode_form,
    wrong_place,   failure,         success,
};

/* Files that the caller may be waiting for and will not get. */
static void mention_lost_files(RunResult *result)
{
    const Outputs *outputs = &result->outputs;
    Bytes sentence = bytes_of(result->message);
    AUTO(buffer_free) Buffer more = { 0 };

    if (outputs->rejected_total)
        buffer_printf(&more, "; %zu %s rejected", outputs->rejected_total,
                      outputs->rejected_total == 1 ? "file was" : "files were");
    for (size_t i = 0; i < outputs->uncollected.count; i++)
        buffer_printf(&more, "%s%.150s",
                      i ? ", "
                        : "; not collected, being in the working directory and not output/: ",
                      outputs->uncollected.items[i]);
    if (more.size == 0)
        return;

    sentence.size -= sentence.data[sentence.size - 1] == '.';
    result_set_outcome(result, result->outcome, "%.*s%s.", (int)sentence.size, sentence.data,
                       more.data);
}

/* A shell goes on after most of these, so the run may well have ended with status 0. */
static void mention_bash(const Case *c)
{
    RunResult *result = c->result;
    Bytes output = bytes_head(buffer_bytes(&result->report.streams[STREAM_STDOUT]), TAIL_BYTES);

    if (!c->language->shebang_interpreter)
        return;

    const char *syntax = bash_syntax_find(c->spec->code, output, c->errors);
    if (syntax)
        result_set_outcome(result, result->outcome,
                           "%s It was run by /bin/sh, which lacks bash's %s; send it with the "
                           "language bash.",
                           result->message, syntax);
}

/* Python's shim follows the link itself. Node and the shell name the path as it was given. */
static void follow_data_link(const Case *c, Fault *fault)
{
    if (!fault->subject || !path_is_within(fault->subject, SANDBOX_DATA) ||
        !data_leads_to_output(c))
        return;

    AUTO_FREE char *given = fault->subject;
    fault->subject = alloc_printf(SANDBOX_OUTPUT "%s", given + strlen(SANDBOX_DATA));
}

/* In a slot, owners and Landlock refuse what mounts would, and a limit what a full disk would. */
static void translate_from_slot(const Case *c, const char *slot_root, Fault *fault)
{
    if (fault->subject && path_is_within(fault->subject, slot_root)) {
        const char *rest =
            fault->subject[strlen(slot_root)] ? fault->subject + strlen(slot_root) : "/";
        memmove(fault->subject, rest, strlen(rest) + 1);
    }
    follow_data_link(c, fault);
    if (fault->cause == CAUSE_TOO_LARGE || c->exit_code == 128 + SIGXFSZ)
        fault->cause = CAUSE_NO_SPACE;
    if (!fault->subject)
        return;

    Bytes words = fault->message ? bytes_of(fault->message) : bytes_tail(c->errors, QUOTE_BYTES);
    if (fault->cause == CAUSE_NOT_OWNER &&
        !bytes_contains(bytes_tail(c->errors, QUOTE_BYTES), "link(") &&
        !bytes_contains(words, "hard link") &&
        (is_an_input(c, fault->subject) ||
         bytes_contains_any(words, WORDS("rename", "move", " -> "))))
        fault->cause = CAUSE_MOUNTED;
    else if (fault->cause == CAUSE_NOT_PERMITTED && fault->writing &&
             !path_is_within(fault->subject, SANDBOX_WORKSPACE))
        fault->cause = CAUSE_READ_ONLY;
}

static void read_fault(const Case *c)
{
    RunResult *result = c->result;

    if (c->exit_code == 0 || c->ending->cause != EXITED_BY_ITSELF)
        return;
    if (c->language->reports_faults)
        fault_parse(buffer_bytes(&result->report.fault), &result->fault);
    else if (c->exit_code != EXIT_NO_COMMAND)
        fault_from_shell(c->errors, c->spec->code, &result->fault);
    if (c->language->reports_faults && !result->fault.type && c->exit_code == EXIT_FAILURE)
        fault_find_package(c->errors, &result->fault);
    if (c->language->prints_fault_line && result->fault.type)
        fault_find_line(c->errors, c->language->script, &result->fault);
    if (*result->report.slot_root.text)
        translate_from_slot(c, result->report.slot_root.text, &result->fault);
    else
        follow_data_link(c, &result->fault);
}

void classify_run(const ExecSpec *spec, const EnvInfo *env_info, RunResult *result)
{
    const Case c = {
        .spec = spec,
        .language = language_spec(spec->language),
        .env_info = env_info,
        .result = result,
        .ending = &result->report.ending,
        .fault = &result->fault,
        .exit_code = result_exit_code(result),
        .errors = bytes_tail(buffer_bytes(&result->report.streams[STREAM_STDERR]), TAIL_BYTES),
    };

    read_fault(&c);
    note_file_denial(&c);
    for (const Rule *rule = rules; !(*rule)(&c); rule++) {
    }
    mention_lost_files(result);
    mention_bash(&c);
}

void classify_failure(const Error *err, RunResult *result)
{
    if (err->kind == ERROR_CANCELLED)
        result_set_outcome(result, OUTCOME_CANCELLED, "The run was cancelled %s.",
                           result->ran ? "while it was being checked" : "before it started");
    else if (err->kind == ERROR_INTERRUPTED || err->kind == ERROR_NO_MEMORY)
        result_set_outcome(result, OUTCOME_INTERRUPTED, "The run was interrupted: %s.",
                           err->message);
    else if (!result->ran && err->kind == ERROR_FORBIDDEN && result->report.events.count)
        result_set_outcome(result, OUTCOME_DENIED, "Cloche would not %s.", err->message);
    else if (!result->ran && err->kind == ERROR_INPUT)
        result_set_outcome(result, OUTCOME_INPUT_ERROR, "The code was not run: could not %s.",
                           err->message);
    else if (!result->ran && err->kind == ERROR_NO_PACKAGE)
        result_set_outcome(result, OUTCOME_MISSING_PACKAGE, "The code was not run: could not %s.",
                           err->message);
    else
        result_set_outcome(result, OUTCOME_SYSTEM_ERROR, "Cloche failed: %s.", err->message);
}
