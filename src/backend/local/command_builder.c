#include "backend/local/command_builder.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/path.h"
#include "model/host_rule.h"
#include "sandbox/layout.h"
#include "sandbox/slot_path.h"

/* NumPy, SciPy and OpenMP each start a pool, and the program needs some room of its own. */
enum { PROCESSES_PER_THREAD = 8 };

/* Node's young generation is three semi-spaces, and the largest is the one that Node 20 picks. */
enum {
    SEMI_SPACES = 3,
    MEMORY_PER_SEMI_SPACE = 64,
    MAX_SEMI_SPACE_MIB = 16,
    MEMORY_PER_COLLECTOR = 16, /* for its own tables, and the pages that it moves */
    NODE_ITSELF_MIB = 20,
    MIN_OLD_SPACE_MIB = 16,
};

static const char *const thread_variables[] = {
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
};

static void put(Command *command, const char *name, const char *value)
{
    AUTO_FREE char *assignment = alloc_printf("%s=%s", name, value);

    strlist_put_variable(&command->env, assignment);
}

/* The same for a value that is to be freed. */
static void put_new(Command *command, const char *name, char *value)
{
    put(command, name, value);
    free(value);
}

/* Puts one of Cloche's own files at the head of a list of paths. */
static void put_first(Command *command, const char *name, const CommandBuilder *builder,
                      const char *path)
{
    const char *given = strlist_variable(&command->env, name);

    put_new(command, name,
            alloc_printf("%s%s%s%s", builder->runtime_dir->files, path, given ? ":" : "",
                         given ? given : ""));
}

static void add_own_path(Command *command, const CommandBuilder *builder, const char *path)
{
    strlist_adopt(&command->argv, alloc_printf("%s%s", builder->runtime_dir->files, path));
}

uint64_t command_threads(const CommandBuilder *builder, const Limits *limits)
{
    return MIN(builder->config->threads, MAX(1, limits->sandbox.processes / PROCESSES_PER_THREAD));
}

/* A warm interpreter has no slot yet. Redirection makes the paths that it sees right for any. */
static void add_fixed_environment(Command *command, const CommandBuilder *builder,
                                  const Limits *limits, const char *slot_root)
{
    AUTO_FREE char *threads = alloc_printf("%" PRIu64, command_threads(builder, limits));
    const StrList *passed = builder->pass_env;

    put_new(command, "PATH",
            config_allows_packages(builder->config)
                ? alloc_printf("%s:%s" SANDBOX_STAGE "/" STAGE_PACKAGES "/bin",
                               builder->toolchain->search_path, slot_root)
                : alloc_string(builder->toolchain->search_path));
    put_first(command, "PATH", builder, RUNTIME_BIN);
    put(command, "LANG", "C.UTF-8");
    put_new(command, "HOME", alloc_printf("%s" SANDBOX_HOME, slot_root));
    put_new(command, "INPUT_DIR", alloc_printf("%s" SANDBOX_INPUT, slot_root));
    put_new(command, "OUTPUT_DIR", alloc_printf("%s" SANDBOX_OUTPUT, slot_root));
    if (*slot_root)
        put_new(command, "TMPDIR", alloc_printf("%s/tmp", slot_root));
    for (size_t i = 0; i < ARRAY_SIZE(thread_variables); i++)
        put(command, thread_variables[i], threads);
    if (builder->toolchain->python_user_base)
        put(command, "PYTHONUSERBASE", builder->toolchain->python_user_base);

    for (size_t i = 0; i < passed->count; i++) {
        const char *value = getenv(passed->items[i]);
        if (value)
            put(command, passed->items[i], value);
    }
}

static void add_preload(Command *command, const CommandBuilder *builder)
{
    const char *preload = isolation_mode(builder->runtime_dir->mode)->preload;

    if (preload)
        put_first(command, "LD_PRELOAD", builder, preload);
}

/*
 * Node would size its heap by the host's memory, and pass the run's limit before it saw a need to
 * collect. A size in the caller's NODE_OPTIONS stands, though the command line would override it.
 */
static void add_heap_flags(StrList *flags, const char *node_options, uint64_t memory_bytes)
{
    uint64_t memory = memory_bytes / MIB(1);
    uint64_t semi = MIN(MAX(memory / MEMORY_PER_SEMI_SPACE, 1), MAX_SEMI_SPACE_MIB);
    uint64_t others = SEMI_SPACES * semi + memory / MEMORY_PER_COLLECTOR + NODE_ITSELF_MIB;
    uint64_t old = MAX(memory, others + MIN_OLD_SPACE_MIB) - others;

    if (!bytes_contains_any(bytes_of(node_options), WORDS("old-space", "old_space")))
        strlist_adopt(flags, alloc_printf("--max-old-space-size=%" PRIu64, old));
    if (!bytes_contains_any(bytes_of(node_options), WORDS("semi-space", "semi_space")))
        strlist_adopt(flags, alloc_printf("--max-semi-space-size=%" PRIu64, semi));
}

/* A Node that the program starts can only be told through a variable. */
static void size_child_heaps(Command *command, const CommandBuilder *builder, const ExecSpec *spec)
{
    const char *const *signs = language_spec(spec->language)->node_signs;
    AUTO(strlist_free) StrList flags = { 0 };

    if (!signs || !bytes_contains_any(spec->code, signs) ||
        strlist_has(builder->pass_env, "NODE_OPTIONS") ||
        strlist_variable(&command->env, "NODE_OPTIONS"))
        return;
    add_heap_flags(&flags, "", spec->limits.sandbox.memory_bytes);
    put_new(command, "NODE_OPTIONS", strlist_join(&flags, " "));
}

static void enlarge_stack(Command *command, Language language, uint64_t bytes)
{
    command->stack_bytes = bytes;
    if (language_spec(language)->kernel == KERNEL_PYTHON)
        put(command, "CLOCHE_LARGE_STACK", "1");
}

static char *with_shim(const CommandBuilder *builder, const LanguageSpec *row, const char *format)
{
    AUTO_FREE char *shim =
        alloc_printf("%s/%s", builder->runtime_dir->files, row->shim ? row->shim : "");

    return alloc_printf(format, shim);
}

static void put_variable(Command *command, const CommandBuilder *builder, const LanguageSpec *row,
                         const char *format)
{
    AUTO_FREE char *assignment = with_shim(builder, row, format);

    strlist_put_variable(&command->env, assignment);
}

static void add_arguments(Command *command, const CommandBuilder *builder, const LanguageSpec *row,
                          const char *const *formats)
{
    for (; formats && *formats; formats++)
        strlist_adopt(&command->argv, with_shim(builder, row, *formats));
}

/* As runtime/defined/start.sh takes it. */
static void add_definition(Command *command, const ExecSpec *spec)
{
    uint64_t run_ms =
        spec->limits.sandbox.wall_ms - MIN(spec->compile_ms, spec->limits.sandbox.wall_ms);

    strlist_add_pair(&command->argv, spec->defined.file, bytes_of(spec->defined.compile).data);
    strlist_add(&command->argv, spec->defined.run);
    strlist_adopt(&command->argv, spec->compile_ms
                                      ? alloc_printf("%" PRIu64, MAX(howmany(run_ms, 1000), 1))
                                      : alloc_string(""));
}

/* A Python that the program starts needs the shim for added packages, and our own pip. */
static void offer_installers(Command *command, const CommandBuilder *builder, const ExecSpec *spec)
{
    if (!spec_may_add_packages(spec) && !spec_may_install(spec))
        return;
    if (language_spec(spec->language)->source == INTERPRETER_PYTHON) {
        put(command, "CLOCHE_INSTALLS", "1");
        return;
    }
    put_first(command, "PYTHONPATH", builder, "/installers/path");
    put_first(command, "PYTHONPATH", builder, RUNTIME_PYTHON_SHIMS);
}

static void add_interpreter(Command *command, const CommandBuilder *builder, Language language,
                            Bytes code)
{
    const char *other = language_spec(language)->shebang_interpreter;
    Bytes first_line = bytes_split(&code, '\n');

    if (other && bytes_starts_with(first_line, "#!") &&
        bytes_contains(first_line, path_base(other)))
        strlist_add(&command->argv, other);
    else
        strlist_add(&command->argv, toolchain_interpreter(builder->toolchain, language));
}

/* What an interpreter is given as it starts, and a warm one has had. */
static void add_startup_options(Command *command, const CommandBuilder *builder, Language language,
                                uint64_t memory_bytes)
{
    const LanguageSpec *row = language_spec(language);

    if (row->shim_variable) {
        AUTO_FREE char *shim = alloc_printf("/%s", row->shim);
        put_first(command, row->shim_variable, builder, shim);
    }
    for (const char *const *variable = row->variables; variable && *variable; variable++)
        put_variable(command, builder, row, *variable);
    if (row->has_node_heap)
        add_heap_flags(&command->argv, strlist_variable(&command->env, "NODE_OPTIONS"),
                       memory_bytes);
    add_arguments(command, builder, row, row->arguments);
}

/* The sandbox's own loopback is reached directly, but for a name that stands for the host's. */
void command_add_proxy(Command *command, const StrList *allowed_hosts)
{
    static const char *const proxy_variables[] = { "HTTP_PROXY", "HTTPS_PROXY", "http_proxy",
                                                   "https_proxy" };
    static const char *const own_names[] = { "localhost", "127.0.0.1", "::1", SANDBOX_HOSTNAME };
    AUTO_FREE char *url = alloc_printf("http://" SANDBOX_PROXY ":%d", SANDBOX_PROXY_PORT);
    AUTO(strlist_free) StrList direct = { 0 };

    for (size_t i = 0; i < ARRAY_SIZE(own_names); i++)
        if (!host_rules_mention(allowed_hosts, own_names[i]))
            strlist_add(&direct, own_names[i]);

    AUTO_FREE char *exceptions = strlist_join(&direct, ",");
    for (size_t i = 0; i < ARRAY_SIZE(proxy_variables); i++)
        put(command, proxy_variables[i], url);
    put(command, "NO_PROXY", exceptions);
    put(command, "no_proxy", exceptions);
    put(command, "NODE_USE_ENV_PROXY", "1");
}

/* With namespaces, pip and uv are kept offline by files in /etc. npm has no such file. */
static void keep_installers_offline(Command *command, const CommandBuilder *builder, Bytes code)
{
    if (bytes_contains_any(code, WORDS("npm", "npx"))) {
        put(command, "npm_config_offline", "true");
        put(command, "npm_config_update_notifier", "false");
    }
    if (!isolation_mode(builder->runtime_dir->mode)->has_mounts &&
        bytes_contains_any(code, WORDS("pip", "uv"))) {
        put(command, "PIP_NO_INDEX", "true");
        put(command, "PIP_DISABLE_PIP_VERSION_CHECK", "true");
        put(command, "UV_OFFLINE", "true");
    }
}

static void add_script(Command *command, const ExecSpec *spec, const char *slot_root, bool warm)
{
    bool is_shell_step =
        spec_is_step(spec) && language_spec(spec->language)->kernel == KERNEL_SHELL;

    /* A session shows each step's code under the one name. */
    const char *script = language_spec(is_shell_step ? LANGUAGE_SHELL : spec->language)->script;
    const char *folder = is_shell_step && spec->scope.name ? spec->scope.folder : spec->working_dir;

    /* An interpreter that has already started goes there by itself. */
    if (spec->edits_inputs && !warm)
        folder = SANDBOX_OUTPUT;
    if (folder)
        command->folder = slot_path_of(slot_root, folder);
    strlist_adopt(&command->argv,
                  folder ? alloc_printf("%s" SANDBOX_WORKSPACE "/%s", slot_root, script)
                         : alloc_string(script));
}

static Command for_table_helper(const CommandBuilder *builder, const ExecSpec *spec,
                                const char *slot_root)
{
    Command command = { 0 };

    add_fixed_environment(&command, builder, &spec->limits, slot_root);
    add_own_path(&command, builder, RUNTIME_TABLE_HELPER);
    add_script(&command, spec, slot_root, false);
    if (builder->toolchain->python.path) {
        strlist_add(&command.argv, builder->toolchain->python.path);
        add_own_path(&command, builder, RUNTIME_PYTHON_SHIMS "/tables.py");
    }
    return command;
}

static void add_python_options(Command *command, Bytes code, bool warm)
{
    /* Code that catches the error is asking whether this is a notebook, and copes if it is not. */
    if (bytes_contains(code, "get_ipython") && !bytes_contains(code, "NameError"))
        put(command, "CLOCHE_GET_IPYTHON", "1");

    /* A zygote and a kernel have loaded what this takes. */
    if (!warm && bytes_contains_any(code, WORDS("end=", "end =", "stdout", "stderr")))
        put(command, "CLOCHE_UNFINISHED_LINES", "1");
}

/* The variables and the interpreter, with none of its arguments yet. */
static Command begin_command(const CommandBuilder *builder, const ExecSpec *spec,
                             const char *slot_root, bool warm)
{
    const LanguageSpec *row = language_spec(spec->language);
    Command command = { 0 };

    if (!warm || *slot_root)
        add_fixed_environment(&command, builder, &spec->limits, slot_root);
    keep_installers_offline(&command, builder, spec->code);
    if (spec->allowed_hosts.count || spec->network.has_any_public_host)
        command_add_proxy(&command, &spec->allowed_hosts);
    for (size_t i = 0; i < spec->endpoints.count; i++)
        endpoint_add_variable(spec->endpoints.items[i], &command.env);
    for (size_t i = 0; i < spec->env.count; i++)
        strlist_put_variable(&command.env, spec->env.items[i]);
    add_preload(&command, builder);

    /* The shims take these out again. */
    if (row->charts == CHARTS_OWN && spec_may_draw(spec))
        put(&command, "CLOCHE_DRAWS", "1");
    if (row->run_variable)
        put(&command, row->run_variable, "1");
    if (spec->edits_inputs && row->kernel != KERNEL_SHELL)
        put_new(&command, "CLOCHE_FOLDER", slot_path_of(slot_root, SANDBOX_OUTPUT));
    offer_installers(&command, builder, spec);
    if (row->charts == CHARTS_IN_CHILD && spec_may_draw(spec) && !spec_may_add_packages(spec) &&
        !spec_may_install(spec))
        put_first(&command, "PYTHONPATH", builder, RUNTIME_PYTHON_SHIMS);
    if (row->kernel == KERNEL_PYTHON)
        add_python_options(&command, spec->code, warm);
    if (spec->allowed_modules.count && row->restricts_modules)
        put_new(&command, "CLOCHE_ALLOWED_MODULES", strlist_join(&spec->allowed_modules, ","));
    if (spec->tools.size && row->global_tools_variable)
        put_variable(&command, builder, row, row->global_tools_variable);
    else if (spec->tools.size) /* a kernel takes a variable anew only if it has changed */
        put_new(
            &command, "CLOCHE_TOOLS",
            alloc_printf("%s %" PRIu64, spec->has_global_tools ? "global" : "module", spec->step));

    /* A zygote has been started with its runs' limit. */
    if (spec->has_large_stack && !warm && !row->limits_own_stack)
        enlarge_stack(&command, spec->language, spec->limits.sandbox.memory_bytes);

    add_interpreter(&command, builder, spec->language, spec->code);
    return command;
}

static Command for_code(const CommandBuilder *builder, const ExecSpec *spec, const char *slot_root,
                        bool warm)
{
    Command command = begin_command(builder, spec, slot_root, warm);

    if (!warm)
        add_startup_options(&command, builder, spec->language, spec->limits.sandbox.memory_bytes);
    if (spec->defined.run)
        add_definition(&command, spec);
    add_script(&command, spec, slot_root, warm);
    strlist_extend(&command.argv, &spec->args);
    size_child_heaps(&command, builder, spec);
    return command;
}

Command command_for_run(const CommandBuilder *builder, const ExecSpec *spec, const Sandbox *sandbox)
{
    if (spec->kind == EXEC_TABLE_JOB)
        return for_table_helper(builder, spec, sandbox->slot_root.text);
    return for_code(builder, spec, sandbox->slot_root.text, sandbox->warm);
}

KernelId command_kernel_id(Language language)
{
    static const KernelId kernels[] = {
        [KERNEL_SHELL] = KERNEL_ID_SHELL,
        [KERNEL_PYTHON] = KERNEL_ID_PYTHON,
        [KERNEL_NODE] = KERNEL_ID_NODE,
    };

    return kernels[language_spec(language)->kernel];
}

/* It has the variables that its first step would have as a run, but other arguments. */
Command command_for_kernel(const CommandBuilder *builder, const ExecSpec *step,
                           const Sandbox *sandbox)
{
    const LanguageSpec *row = language_spec(step->language);
    Command command = { 0 };

    if (row->kernel == KERNEL_SHELL) {
        put(&command, "LANG", "C.UTF-8");
        add_own_path(&command, builder, RUNTIME_INIT);
        strlist_add(&command.argv, "shell-kernel");
        return command;
    }

    command = begin_command(builder, step, sandbox->slot_root.text, false);
    command.folder =
        step->working_dir ? slot_path_of(sandbox->slot_root.text, step->working_dir) : NULL;
    add_startup_options(&command, builder, step->language, sandbox->session_limits.memory_bytes);
    add_arguments(&command, builder, row, row->kernel_arguments);
    return command;
}

Command command_for_step(const CommandBuilder *builder, const ExecSpec *step,
                         const Sandbox *sandbox)
{
    bool is_running = language_spec(step->language)->kernel != KERNEL_SHELL;
    Command command = for_code(builder, step, sandbox->slot_root.text, is_running);

    if (is_running)
        put_new(&command, "CLOCHE_STEP",
                alloc_printf("%" PRIu64 " %" PRIu64, step->step, step->limits.sandbox.wall_ms));
    if ((is_running || language_spec(step->language)->keeps_scopes) && step->scope.name) {
        AUTO_FREE char *living = strlist_join(&step->scope.living, ",");
        put_new(&command, "CLOCHE_SCOPE",
                alloc_printf("%s %s %s", step->scope.name, living, step->scope.folder));
    }
    return command;
}

Command command_for_daemon(const CommandBuilder *builder, const Sandbox *sandbox)
{
    Command command = { 0 };

    put(&command, "LANG", "C.UTF-8");
    add_own_path(&command, builder, RUNTIME_DAEMON);
    strlist_add(&command.argv, sandbox->slot_root.text);
    return command;
}

Command command_for_process(const CommandBuilder *builder, const ExecSpec *spec,
                            const Sandbox *sandbox)
{
    Command command = begin_command(builder, spec, sandbox->slot_root.text, false);

    strlist_free(&command.argv);
    strlist_extend(&command.argv, &spec->args);
    command.folder = slot_path_of(sandbox->slot_root.text, spec->working_dir);
    size_child_heaps(&command, builder, spec);
    return command;
}

static Command for_warm_start(const CommandBuilder *builder, Language language, const char *name,
                              const char *value, uint64_t memory_bytes)
{
    Command command = { 0 };

    add_fixed_environment(&command, builder, &builder->default_limits, "");
    add_preload(&command, builder);
    put(&command, name, value);
    add_interpreter(&command, builder, language, bytes_of(""));
    add_startup_options(&command, builder, language,
                        memory_bytes ? memory_bytes : builder->default_limits.sandbox.memory_bytes);
    strlist_add(&command.argv, language_spec(language)->script);
    return command;
}

Command command_for_zygote(const CommandBuilder *builder, Language language, const char *libraries,
                           bool is_bare, uint64_t stack_bytes)
{
    Command command = for_warm_start(builder, language, "CLOCHE_PRELOAD", libraries, 0);

    put_first(&command, "LD_PRELOAD", builder, RUNTIME_ACCESS_LOG);
    if (stack_bytes)
        enlarge_stack(&command, language, stack_bytes);
    if (is_bare)
        put(&command, "CLOCHE_BARE", "1");
    return command;
}

Command command_for_warm_node(const CommandBuilder *builder, Language language,
                              uint64_t memory_bytes)
{
    return for_warm_start(builder, language, "CLOCHE_WARM", "1", memory_bytes);
}
