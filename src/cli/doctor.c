/* cloche doctor: tries real runs, and says what this host can enforce. */
#include <fcntl.h>
#include <fts.h>
#include <string.h>

#include "backend/local/isolation_setup.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "sandbox/cgroup/root.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/host/host_limits.h"

typedef enum Verdict {
    VERDICT_OK,
    VERDICT_WEAK,
    VERDICT_FAILED,
} Verdict;

typedef struct Diagnosis {
    json_t *checks;
    bool ready;
} Diagnosis;

static const char *const verdict_names[] = { "ok", "warning", "failed" };

#define CGROUP_HINT                                                                                \
    "give Cloche a cgroup of its own: systemd-run --user --scope -p Delegate=yes cloche ... "      \
    "(as root, without --user), Delegate=yes in a service unit, or --cgroup PATH"

#define READ_ONLY_CGROUP_HINT                                                                      \
    "give the container a memory limit of its own, which holds all its runs together (Docker: "    \
    "--memory; Kubernetes: resources.limits.memory)"

static const struct {
    const char *name;
    Controller controller;
    const char *fallback;
} controls[] = {
    { "memory", CONTROLLER_MEMORY, "watchdog, which looks every 10 ms and can be outrun" },
    { "processes", CONTROLLER_PIDS, "RLIMIT_NPROC" },
    { "cpu_time", CONTROLLER_CPU_USAGE, "watchdog" },
    { "cpu_share", CONTROLLER_CPU_SHARE, "none: a run with many threads can slow the others" },
};

static const struct {
    const char *name;
    Language language;
    const char *code;
} probes[] = {
    { "shell", LANGUAGE_SHELL, "echo /bin/sh" },
    { "python", LANGUAGE_PYTHON,
      "import sys; print(sys.version.split()[0], 'at', sys.executable)" },
    { "node", LANGUAGE_JAVASCRIPT, "console.log(process.versions.node, 'at', process.execPath)" },
};

/* `hint` may be NULL. */
static void add_check(Diagnosis *diagnosis, const char *name, Verdict verdict, const char *detail,
                      const char *hint)
{
    AUTO_FREE char *text = utf8_printable(bytes_trim(bytes_of(detail)));

    json_array_append_new(diagnosis->checks,
                          json_pack("{ss ss ss ss?}", "name", name, "status",
                                    verdict_names[verdict], "detail", text, "cure", hint));
    diagnosis->ready &= verdict != VERDICT_FAILED;
}

static void check_cgroups(Diagnosis *diagnosis, const RunConfig *config)
{
    CgroupTree tree;
    Error err;

    if (cgroup_tree_open(config->cgroup, -1, &tree, &err) < 0) {
        add_check(diagnosis, "cgroup", VERDICT_FAILED, err.message, CGROUP_HINT);
        return;
    }
    if (tree.shortfall)
        add_check(diagnosis, "cgroup", VERDICT_WEAK, tree.shortfall,
                  strstr(tree.shortfall, strerror(EROFS)) ? READ_ONLY_CGROUP_HINT : CGROUP_HINT);
    for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
        bool held = cgroup_tree_find(&tree, controls[i].controller) >= 0;
        add_check(diagnosis, controls[i].name, held ? VERDICT_OK : VERDICT_WEAK,
                  cgroup_tree_enforcer(&tree, controls[i].controller, controls[i].fallback), NULL);
    }
    cgroup_tree_close(&tree);
}

static void check_kernel(Diagnosis *diagnosis, const RunConfig *config)
{
    int max_scope = isolation_mode(config->runtime_dir.mode)->max_ptrace_scope;
    AUTO_FREE char *lower_scope =
        alloc_printf("boot with kernel.yama.ptrace_scope below %d", max_scope + 1);
    AUTO_FREE char *abi = alloc_printf("ABI %d", landlock_abi());

    if (landlock_abi())
        add_check(diagnosis, "landlock", VERDICT_OK, abi, NULL);
    else
        add_check(diagnosis, "landlock", VERDICT_WEAK, "absent: the mounts alone guard files",
                  "boot Linux 5.19 or later with landlock in its lsm= list");
    if (host_ptrace_scope() > max_scope)
        add_check(diagnosis, "network_events", VERDICT_WEAK,
                  "connections to an address are stopped, but not reported, and sessions and plain "
                  "sockets don't work",
                  lower_scope);
}

static const char *find_cjk_font(FTS *tree, Bytes starts)
{
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        for (Bytes rest = starts; rest.size;) {
            Bytes start = bytes_split(&rest, '\n');
            if (start.size && strncmp(entry->fts_name, start.data, start.size) == 0)
                return entry->fts_path;
        }
    }
    return NULL;
}

/* By the same list of names as the shim that offers these fonts to matplotlib. */
static void check_fonts(Diagnosis *diagnosis, const RunConfig *config)
{
    AUTO_FREE char *path = alloc_printf("%s/runtime/python/cjk-fonts.txt", config->install_folder);
    AUTO(buffer_free) Buffer starts = { 0 };
    FTS *tree = fts_open((char *[]){ "/usr/share/fonts", "/usr/local/share/fonts", NULL },
                         FTS_LOGICAL, NULL);

    file_read(AT_FDCWD, path, KIB(64), &starts);
    const char *font = find_cjk_font(tree, buffer_bytes(&starts));
    if (font)
        add_check(diagnosis, "cjk_font", VERDICT_OK, font, NULL);
    else
        add_check(diagnosis, "cjk_font", VERDICT_WEAK,
                  "none: Chinese and Japanese labels in charts will be boxes",
                  "install one: apt install fonts-noto-cjk, or the smaller fonts-wqy-microhei");
    if (tree)
        fts_close(tree);
}

/* An interpreter that is not installed costs only its own language. */
static Isolation try_run(Diagnosis *diagnosis, Runner *runner, const char *tenant, size_t probe)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    const char *name = probes[probe].name;
    Error err;
    Run *run;

    request.language = probes[probe].language;
    request_set_tenant(&request, tenant);
    request.user = alloc_string("doctor");
    buffer_append(&request.code, bytes_of(probes[probe].code));
    if (runner_admit(runner, &request, &run, &err) < 0) {
        add_check(diagnosis, name, VERDICT_WEAK, err.message, NULL);
        return result.isolation;
    }

    run_perform(run, &(ExecIO){ .cancel = *CANCEL_NEVER, .stdin_fd = -1 }, &result);
    const Buffer *streams = result.report.streams;
    AUTO_FREE char *failure =
        alloc_printf("%s %.300s", result.message, buffer_bytes(&streams[STREAM_STDERR]).data);
    if (result.outcome == OUTCOME_OK)
        add_check(diagnosis, name, VERDICT_OK, streams[STREAM_STDOUT].data, NULL);
    else
        add_check(diagnosis, name, VERDICT_FAILED, failure,
                  geteuid() == 0
                      ? "let all users read the interpreter's files: code does not run as root"
                      : NULL);
    return result.isolation;
}

static void describe_vm(Diagnosis *diagnosis, const Isolation *isolation)
{
    if (isolation->is_emulated)
        add_check(diagnosis, ISOLATION_VM, VERDICT_WEAK,
                  "emulated: it is slow, and QEMU does not promise that emulation contains a guest",
                  "use a host with KVM, and let Cloche's user open /dev/kvm (the group kvm)");
    else if (isolation->memory)
        add_check(diagnosis, ISOLATION_VM, VERDICT_OK, "with KVM", NULL);
}

/* Where only some tenants have a VM, one of them stands for all. */
static void try_runs(Diagnosis *diagnosis, Runner *runner, const Tenants *tenants)
{
    bool has_vm = tenants_find(tenants, DEFAULT_TENANT)->has_vm;
    Isolation first = try_run(diagnosis, runner, DEFAULT_TENANT, 0);

    for (size_t i = 1; i < ARRAY_SIZE(probes) && (first.memory || !has_vm); i++)
        try_run(diagnosis, runner, DEFAULT_TENANT, i);
    for (size_t i = 0; i < tenants->count && !has_vm; i++)
        if ((has_vm = tenants->items[i].has_vm))
            first = try_run(diagnosis, runner, tenants->items[i].name, 0);
    if (has_vm)
        describe_vm(diagnosis, &first);
}

/* What another --isolation would do: the default, or another where that does not work. */
static void check_other_mode(Diagnosis *diagnosis, const RunConfig *config)
{
    unsigned chosen = isolation_find(config->isolation);
    Error err;

    for (unsigned mode = 0; chosen < ISOLATION_COUNT && mode < ISOLATION_COUNT; mode++) {
        if (mode == chosen && mode != ISOLATION_DEFAULT)
            return;
        if (isolation_try(config, mode, &(RuntimeDir){ 0 }, &err) == 0) {
            if (mode != chosen)
                add_check(diagnosis, "other_mode", VERDICT_WEAK, isolation_mode(mode)->if_it_works,
                          isolation_mode(mode)->how_to_choose);
            return;
        }
        if (mode != ISOLATION_DEFAULT) {
            error_prefix(&err, "%s would not work either", isolation_name(mode));
            add_check(diagnosis, "other_mode", VERDICT_WEAK, err.message, NULL);
        }
    }
}

static void describe_isolation(Diagnosis *diagnosis, const RunConfig *config)
{
    const IsolationMode *mode = isolation_mode(config->runtime_dir.mode);
    AUTO_FREE char *description = mode->describe(&config->runtime_dir);
    bool is_default = config->runtime_dir.mode == ISOLATION_DEFAULT;
    Error err;

    add_check(diagnosis, "isolation", VERDICT_OK,
              config->tenants.defaults.has_vm ? ISOLATION_VM
                                              : isolation_name(config->runtime_dir.mode),
              NULL);
    if (!is_default && isolation_try(config, ISOLATION_DEFAULT, &(RuntimeDir){ 0 }, &err) < 0)
        add_check(diagnosis, isolation_mode(ISOLATION_DEFAULT)->topic, VERDICT_WEAK, err.message,
                  NULL);
    else if (!is_default)
        check_other_mode(diagnosis, config);
    add_check(diagnosis, mode->topic, VERDICT_OK, description, NULL);
    add_check(diagnosis, "seccomp", VERDICT_OK, "allow-list", NULL);
}

static void on_notice(void *diagnosis, const char *message)
{
    add_check(diagnosis, "notice", VERDICT_WEAK, message, NULL);
}

static void check_runs(Diagnosis *diagnosis, RunConfig *config)
{
    Runner *runner = NULL;
    Error err;

    config->observer = (Observer){ .on_notice = on_notice, .context = diagnosis };
    if (command_new_runner(config, &runner, &err) < 0 || runner_check(runner, &err) < 0) {
        add_check(diagnosis, "sandbox", VERDICT_FAILED, err.message, NULL);
        check_other_mode(diagnosis, config);
    } else {
        describe_isolation(diagnosis, config);
        add_check(diagnosis, "state", VERDICT_OK, store_folder(runner_store(runner)), NULL);
        try_runs(diagnosis, runner, &config->tenants);
    }
    runner_free(runner);
    config->observer = (Observer){ 0 };
}

static void print_text(const Diagnosis *diagnosis)
{
    for (size_t i = 0; i < json_array_size(diagnosis->checks); i++) {
        const json_t *check = json_array_get(diagnosis->checks, i);
        printf("%-8s %-14s %s\n", json_text_at(check, "status"), json_text_at(check, "name"),
               json_text_at(check, "detail"));
        if (json_text_at(check, "cure"))
            printf("%-23s To fix it, %s.\n", "", json_text_at(check, "cure"));
    }
    puts(diagnosis->ready ? "\nCloche can run code here." : "\nCloche can't run code here yet.");
}

int command_doctor(Settings *settings, Error *err)
{
    json_auto_t *checks = json_array();
    Diagnosis diagnosis = { checks, .ready = true };

    (void)err;
    check_runs(&diagnosis, &settings->engine);
    if (!settings->engine.tenants.defaults.has_vm) {
        check_cgroups(&diagnosis, &settings->engine);
        check_kernel(&diagnosis, &settings->engine);
    }
    check_fonts(&diagnosis, &settings->engine);
    if (settings->json)
        json_print_line(json_pack("{sb sO}", "ready", diagnosis.ready, "checks", checks));
    else
        print_text(&diagnosis);
    return diagnosis.ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
