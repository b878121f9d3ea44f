#include "backend/local/toolchain.h"

#include <fcntl.h>
#include <string.h>

#include "backend/local/isolation_setup.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/file_cache.h"
#include "base/path.h"
#include "base/process.h"
#include "sandbox/layout.h"

enum { FIELDS_BEFORE_PATHS = 6 }; /* see runtime/probe.py */

/* With the caller's environment and folder, by which a version manager's shim picks a version. */
static int ask(char *const *argv, Buffer *answer, Error *err)
{
    if (process_capture(argv, answer, err) < 0 || !bytes_starts_with(buffer_bytes(answer), "/"))
        return error_set(err, ERROR_NO_PROGRAM, "%s did not answer as such an interpreter would",
                         argv[0]);
    return 0;
}

/* Or else it is a shim, which may stand for another program each time. */
static bool is_binary(const char *path, const char *name)
{
    AUTO(buffer_free) Buffer content = { 0 };
    AUTO_FREE char *real = realpath(path, NULL);

    file_read(AT_FDCWD, path, 0, &content);
    return real && bytes_starts_with(bytes_of(path_base(real)), name) &&
           bytes_starts_with(buffer_bytes(&content), "\177ELF");
}

static FileCache open_cache(const char *cache, char *const *argv)
{
    static const char *const variables[] = { "HOME", "LD_LIBRARY_PATH", "LD_PRELOAD",
                                             "PYTHONUSERBASE" };
    AUTO(strlist_free) StrList question = { 0 };

    for (; *argv; argv++)
        strlist_add(&question, *argv);
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        strlist_add_pair(&question, variables[i], getenv(variables[i]));
    return file_cache_open(cache, &question);
}

/* Asking takes as long as a whole run. The answer ends with the paths that it depends on. */
static int ask_python(const char *cache, char *const *argv, Buffer *answer, Error *err)
{
    AUTO(file_cache_free)
    FileCache cached = open_cache(is_binary(argv[0], "python") ? cache : NULL, argv);

    if (file_cache_read(&cached, answer))
        return 0;
    if (ask(argv, answer, err) < 0)
        return error_return(err);

    strlist_add_pair(&cached.sources, argv[0], argv[2]);
    Bytes rest = buffer_bytes(answer);
    for (int i = 0; i < FIELDS_BEFORE_PATHS; i++)
        bytes_split(&rest, '\0');
    while (rest.size)
        strlist_adopt(&cached.sources, bytes_to_string(bytes_split(&rest, '\0')));
    file_cache_write(&cached, buffer_bytes(answer));
    return 0;
}

static void add_command(Toolchain *toolchain, const char *name, const char *path)
{
    strlist_adopt(&toolchain->root.commands, alloc_printf("%s=%s", name, path));
}

static int find_python(const char *wanted, bool pinned, Toolchain *toolchain, Error *err)
{
    AUTO_FREE char *probe = alloc_printf("%s/runtime/probe.py", toolchain->root.install_folder);
    AUTO(buffer_free) Buffer answer = { 0 };
    AUTO_FREE char *path = NULL;

    /* Only the folder itself is opened, to the sandbox's user, who meets it through a mount. */
    AUTO_FREE char *bytecode = alloc_printf("%s/bytecode", toolchain->cache);
    mkdir(toolchain->cache, 0700);
    mkdir(bytecode, 0700);
    AUTO_FREE char *real = chmod(bytecode, 0755) == 0 ? realpath(bytecode, NULL) : NULL;
    if (real)
        strlist_adopt(&toolchain->root.mounts,
                      alloc_printf(SANDBOX_RUNTIME RUNTIME_PYTHON_SHIMS "/__pycache__=%s", real));

    /* A pinned environment does not take in the packages of whoever runs Cloche. */
    if (process_locate(wanted ? wanted : "python3", &path, err) < 0 ||
        ask_python(toolchain->cache,
                   (char *[]){ path, pinned ? "-Es" : "-E", probe, bytecode, NULL }, &answer,
                   err) < 0)
        return error_wrap(err, "no Python%s", pinned ? "" : " (choose one with --python)");

    Bytes rest = buffer_bytes(&answer);
    toolchain->python.path = bytes_to_string(bytes_split(&rest, '\0'));
    bool in_venv = bytes_split(&rest, '\0').size > 0;
    Bytes user_base = bytes_split(&rest, '\0');
    if (user_base.size)
        toolchain->python_user_base = bytes_to_string(user_base);
    toolchain->python_build = bytes_to_string(bytes_split(&rest, '\0'));
    for (Bytes folders = bytes_split(&rest, '\0'); folders.size;)
        strlist_adopt(&toolchain->standard_folders, bytes_to_string(bytes_split(&folders, '\n')));
    for (Bytes folders = bytes_split(&rest, '\0'); folders.size;)
        strlist_adopt(&toolchain->package_folders, bytes_to_string(bytes_split(&folders, '\n')));
    for (Bytes exposed; (exposed = bytes_split(&rest, '\0')).size;)
        strlist_adopt(&toolchain->root.exposed, bytes_to_string(exposed));

    /* A venv has both names already, and would be lost behind a link from elsewhere. */
    if (!in_venv) {
        add_command(toolchain, "python3", toolchain->python.path);
        add_command(toolchain, "python", toolchain->python.path);
    }
    return 0;
}

static void expose_node(Toolchain *toolchain)
{
    const char *node = toolchain->node.path;
    AUTO_FREE char *libraries = path_resolve(node, "../../lib");
    AUTO_FREE char *modules = path_resolve(libraries, "node_modules");

    add_command(toolchain, "node", node);
    strlist_add(&toolchain->root.exposed, node);

    /* A lone binary may sit among anything, but an installation's folders are its own. */
    if (access(modules, F_OK) == 0) {
        strlist_adopt(&toolchain->root.exposed, path_parent(node));
        strlist_add(&toolchain->root.exposed, libraries);
    }
}

static int find_node(const char *wanted, Toolchain *toolchain, Error *err)
{
    AUTO(buffer_free) Buffer answer = { 0 };
    AUTO_FREE char *path = NULL;

    if (process_locate(wanted ? wanted : "node", &path, err) < 0)
        return error_wrap(err, "no Node (choose one with --node)");

    /* Asking takes longer than a whole run, so only a shim is asked. */
    if (is_binary(path, "node"))
        toolchain->node.path = realpath(path, NULL);
    else if (ask((char *[]){ path, "-p", "process.execPath", NULL }, &answer, err) == 0)
        toolchain->node.path = bytes_to_string(bytes_trim(buffer_bytes(&answer)));
    else
        return error_wrap(err, "no Node (choose one with --node)");

    expose_node(toolchain);
    return 0;
}

static char *make_search_path(const Toolchain *toolchain, const char *node_modules)
{
    const char *interpreters[] = { toolchain->python.path, toolchain->node.path };
    Buffer path = { 0 };

    for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++) {
        AUTO_FREE char *folder = interpreters[i] ? path_parent(interpreters[i]) : NULL;
        if (folder && strcmp(folder, "/usr/bin") != 0)
            buffer_printf(&path, "%s:", folder);
    }
    if (node_modules)
        buffer_printf(&path, "%s/.bin:", node_modules);
    buffer_printf(&path, SYSTEM_PATH);
    return buffer_take(&path);
}

/*
 * Without namespaces, no run can reach the interpreter of a version manager in root's home. Unless
 * that one was asked for, the system's is taken.
 */
static char *find_reachable(const RunConfig *config, const char *name)
{
    AUTO_FREE char *first = NULL;

    if (process_locate(name, &first, &(Error){ 0 }) < 0)
        return NULL;

    AUTO_FREE char *barrier = isolation_find_barrier(config, first);
    for (Bytes rest = bytes_of(SYSTEM_PATH); barrier && rest.size;) {
        Bytes folder = bytes_split(&rest, ':');
        AUTO_FREE char *path = alloc_printf("%.*s/%s", (int)folder.size, folder.data, name);
        AUTO_FREE char *its_barrier = isolation_find_barrier(config, path);
        if (its_barrier || access(path, X_OK) < 0)
            continue;
        config_notice(config, "runs have %s, since %s is closed to them and holds %s", path,
                      barrier, first);
        return TAKE_PTR(path);
    }
    return NULL;
}

/* Most programs do without it, so a full disk does not stop them. */
static void add_packaged_etc(const RunConfig *config, Toolchain *toolchain)
{
    EtcSources sources = { config->install_folder, &toolchain->root.hidden };
    Error err;

    if (config->guest.packaged_etc)
        strlist_adopt(&toolchain->root.mounts,
                      alloc_printf(SANDBOX_RUNTIME RUNTIME_ETC "=%s", config->guest.packaged_etc));
    else if (packaged_etc_open(toolchain->cache, &sources, &toolchain->etc, &err) == 0)
        strlist_adopt(&toolchain->root.mounts,
                      alloc_printf(SANDBOX_RUNTIME RUNTIME_ETC "=%s", toolchain->etc.folder));
    else if (access(config->state, W_OK) == 0)
        config_notice(config, "runs lack the packages' files of /etc: %s", err.message);
}

static int check_found(const Interpreter *interpreter, Error *err)
{
    if (interpreter->path)
        return 0;
    *err = interpreter->problem;
    return error_return(err);
}

int toolchain_find(const RunConfig *config, const Manifest *manifest, Toolchain *toolchain,
                   Error *err)
{
    const char *secrets[] = { config->state,     config->config_file,        config->tls_cert,
                              config->tls_key,   config->broker.credentials, config->broker.cert,
                              config->broker.key };
    const char *python = manifest->python ? manifest->python : config->python;
    const char *node = manifest->node ? manifest->node : config->node;
    AUTO_FREE char *other_python = python ? NULL : find_reachable(config, "python3");
    AUTO_FREE char *other_node = node ? NULL : find_reachable(config, "node");

    *toolchain = (Toolchain){ .root = { .install_folder = config->install_folder,
                                        .is_cold = config->cold && !config->sessions },
                              .cache = alloc_printf("%s/cache", config->state) };
    if (find_python(python ? python : other_python, manifest->python != NULL, toolchain,
                    &toolchain->python.problem) < 0 &&
        python)
        return check_found(&toolchain->python, err);
    if (find_node(node ? node : other_node, toolchain, &toolchain->node.problem) < 0 && node)
        return check_found(&toolchain->node, err);

    bool has_mounts = isolation_mode(config->runtime_dir.mode)->has_mounts;
    toolchain->search_path =
        make_search_path(toolchain, manifest->node_modules && has_mounts ? SANDBOX_NODE_MODULES
                                                                         : manifest->node_modules);
    for (size_t i = 0; i < ARRAY_SIZE(secrets); i++) {
        char *real = secrets[i] ? realpath(secrets[i], NULL) : NULL;
        if (real)
            strlist_adopt(&toolchain->root.hidden, real);
    }
    add_packaged_etc(config, toolchain);
    return 0;
}

void toolchain_free(Toolchain *toolchain)
{
    packaged_etc_close(&toolchain->etc);
    free(toolchain->python.path);
    free(toolchain->node.path);
    free(toolchain->python_user_base);
    free(toolchain->python_build);
    strlist_free(&toolchain->standard_folders);
    strlist_free(&toolchain->package_folders);
    free(toolchain->search_path);
    free(toolchain->cache);
    strlist_free(&toolchain->root.mounts);
    strlist_free(&toolchain->root.exposed);
    strlist_free(&toolchain->root.hidden);
    strlist_free(&toolchain->root.commands);
}

/* NULL if the interpreter is the host's. */
static const Interpreter *find_own(const Toolchain *toolchain, Language language)
{
    const Interpreter *const own[] = {
        [INTERPRETER_PYTHON] = &toolchain->python,
        [INTERPRETER_NODE] = &toolchain->node,
    };

    return own[language_spec(language)->source];
}

const char *toolchain_interpreter(const Toolchain *toolchain, Language language)
{
    const Interpreter *own = find_own(toolchain, language);

    return own ? own->path : language_spec(language)->interpreter;
}

int toolchain_check(const Toolchain *toolchain, Language language, Error *err)
{
    const Interpreter *own = find_own(toolchain, language);
    const char *path = toolchain_interpreter(toolchain, language);
    const LanguageSpec *row = language_spec(language);
    AUTO_FREE char *bundle =
        row->bundle ? alloc_printf("%s/console/%s", toolchain->root.install_folder, row->bundle)
                    : NULL;

    if (bundle && access(bundle, R_OK) < 0)
        return error_set(err, ERROR_NO_PROGRAM, "%s needs a build of Cloche that has the console",
                         row->name);
    if (own)
        return check_found(own, err);
    return access(path, X_OK) == 0 ? 0 : error_errno_as(err, ERROR_NO_PROGRAM, "find %s", path);
}
