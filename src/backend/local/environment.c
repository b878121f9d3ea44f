#include "backend/local/environment.h"

#include <fcntl.h>
#include <string.h>

#include "backend/local/isolation_setup.h"
#include "backend/local/operator_mounts.h"
#include "backend/local/package_store.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/file_cache.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/process.h"
#include "env/dpkg.h"
#include "sandbox/layout.h"

/* Installing a font changes one of these, at the latest when fontconfig indexes it. */
static const char *const font_places[] = {
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "/var/cache/fontconfig",
};

/*
 * A mount or a cover stays with the folder that it was made for, whatever that holds, and not with
 * its path. An inode's number alone is soon reused.
 */
static void stamp_identity(Buffer *stamp, const char *path)
{
    struct statx st = { 0 };

    statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &st);
    buffer_printf(stamp, "%llu.%lld.%u;", st.stx_ino, st.stx_btime.tv_sec, st.stx_btime.tv_nsec);
}

bool environment_is_current(const Environment *environment)
{
    AUTO(buffer_free) Buffer stamp = { 0 };

    for (size_t i = 0; i < environment->watch_count; i++)
        environment->watches[i].stamp(&stamp, environment->watches[i].path);
    return bytes_same(buffer_bytes(&stamp), buffer_bytes(&environment->stamp)) &&
           !(environment->pool && launcher_has_failed(environment->factory.launcher));
}

static void add_mount(Environment *environment, const char *target, const char *source)
{
    strlist_adopt(&environment->probe.toolchain.root.mounts, alloc_printf("%s=%s", target, source));
    strlist_add(&environment->visible_paths, target);
}

/* It is current for as long as the stamps of all its watched paths stay the same. */
static void watch(Environment *environment, const char *path, Stamper stamp)
{
    if (!path)
        return;
    for (size_t i = 0; i < environment->watch_count; i++)
        if (environment->watches[i].stamp == stamp &&
            strcmp(environment->watches[i].path, path) == 0)
            return;
    *ARRAY_PUSH(environment->watches, environment->watch_count) =
        (Watch){ alloc_string(path), stamp };
    stamp(&environment->stamp, path);
}

/* Adding or removing a package changes the time of the folder that holds it. */
static void watch_toolchain(Environment *environment)
{
    const Toolchain *toolchain = &environment->probe.toolchain;

    watch(environment, toolchain->python.path, file_cache_stamp);
    watch(environment, toolchain->node.path, file_cache_stamp);
    watch(environment, environment->probe.manifest.node_modules, file_cache_stamp);
    for (size_t i = 0; i < toolchain->package_folders.count; i++)
        watch(environment, toolchain->package_folders.items[i], file_cache_stamp);
    for (size_t i = 0; i < ARRAY_SIZE(font_places); i++)
        watch(environment, font_places[i], file_cache_stamp);
}

static int add_operators_mount(Environment *environment, const char *setting, Error *err)
{
    Bytes path = bytes_of(setting);
    AUTO_FREE char *name = bytes_to_string(bytes_split(&path, '='));
    AUTO_FREE char *target = alloc_printf(SANDBOX_MOUNTS "/%s", name);
    AUTO_FREE char *folder = NULL;

    watch(environment, path.data, stamp_identity);
    if (mounts_resolve(environment->builder.config, setting, &folder, err) < 0)
        return error_return(err);
    add_mount(environment, target, folder);
    return 0;
}

/* Landlock allows the entries beside a hidden one singly, so a new one needs a new list. */
static void watch_parents(Environment *environment, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);

    if (strcmp(parent, "/") == 0 || !mounts_contain(environment->tenant, parent))
        return;
    watch(environment, parent, file_cache_stamp);
    watch_parents(environment, parent);
}

static void hide_folder(Environment *environment, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);

    if (!real || mounts_contain(environment->tenant, real))
        watch(environment, path, stamp_identity);
    if (!real)
        return;
    if (!isolation_mode(environment->builder.config->runtime_dir.mode)->has_mounts)
        watch_parents(environment, real);
    strlist_adopt(&environment->probe.toolchain.root.hidden, TAKE_PTR(real));
}

/* An environment may be built on another's prefix, and /usr can be adopted too. */
static bool may_hide_prefix(const Environment *environment, const char *prefix)
{
    const StrList *exposed = &environment->probe.toolchain.root.exposed;
    AUTO_FREE char *venv = alloc_printf("%s/pyvenv.cfg", prefix);
    AUTO_FREE char *conda = alloc_printf("%s/conda-meta", prefix);

    for (size_t i = 0; i < exposed->count; i++) {
        AUTO_FREE char *real = realpath(exposed->items[i], NULL);
        if (path_is_within(exposed->items[i], prefix) || (real && path_is_within(real, prefix)))
            return false;
    }
    return access(venv, F_OK) == 0 || access(conda, F_OK) == 0 || access(prefix, F_OK) < 0;
}

/* What Cloche built is in the state folder, but an adopted prefix may be in a mount or in /usr. */
static void hide_environment(Environment *environment, const char *name)
{
    const char *state = environment->builder.config->state;
    AUTO_FREE char *path = catalog_path(state, name);
    AUTO(manifest_free) Manifest manifest = { 0 };

    watch(environment, path, file_cache_stamp);
    if (catalog_read(state, name, &manifest, &(Error){ 0 }) < 0 || !manifest.python ||
        (manifest.build && path_is_within(manifest.python, manifest.build)))
        return;

    AUTO_FREE char *prefix = path_resolve(manifest.python, "../..");
    if (may_hide_prefix(environment, prefix))
        hide_folder(environment, prefix);
}

static void hide_what_others_own(Environment *environment)
{
    const RunConfig *config = environment->builder.config;
    const StrList *names = &config->tenants.private_environments;
    AUTO(strlist_free) StrList folders = mounts_find_foreign(config, environment->tenant);

    for (size_t i = 0; i < folders.count; i++)
        hide_folder(environment, folders.items[i]);
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], environment->probe.manifest.name) != 0 &&
            !strlist_has(&environment->tenant->environments, names->items[i]))
            hide_environment(environment, names->items[i]);
}

/* The folder is mounted while it is empty, and filled if a run ever needs it. */
static void add_font_cache(Environment *environment, const char *state)
{
    AUTO(buffer_free) Buffer key = { 0 };

    buffer_printf(&key, "%s %s ", environment->probe.inventory.digest.text,
                  environment->probe.toolchain.python.path);
    for (size_t i = 0; i < ARRAY_SIZE(font_places); i++)
        file_cache_stamp(&key, font_places[i]);

    AUTO_FREE char *folder =
        alloc_printf("%s/cache/fonts-%.16s/", state, sha256_of(buffer_bytes(&key)).text);

    /* Only the folder itself is opened, to the sandbox's user, who meets it through the mount. */
    if (file_make_parents(AT_FDCWD, folder, 0700) == 0 && chmod(folder, 0755) == 0) {
        add_mount(environment, SANDBOX_RUNTIME RUNTIME_FONT_CACHE, folder);
        environment->font_folder = TAKE_PTR(folder);
    }
}

/* Cloche's pip is there even where none may be added, to say what is installed. */
static int add_installers(Environment *environment, const RunConfig *config, const char *state,
                          Error *err)
{
    Toolchain *toolchain = &environment->probe.toolchain;
    AUTO_FREE char *sets = NULL;

    if (!toolchain->python.path)
        return 0;
    strlist_add(&toolchain->root.commands, "pip=../installers/pip");
    strlist_add(&toolchain->root.commands, "pip3=../installers/pip");
    if (!config_allows_packages(config))
        return 0;
    if (package_store_prepare(state, &sets, err) < 0)
        return error_return(err);
    strlist_add(&toolchain->root.commands, "npm=../installers/npm");
    add_mount(environment, SANDBOX_RUNTIME RUNTIME_PACKAGE_SETS, sets);
    return 0;
}

static int add_mounts(Environment *environment, const RunConfig *config, Error *err)
{
    const EnvProbe *probe = &environment->probe;
    const StrList *mounts = &environment->tenant->mounts;
    AUTO_FREE char *state = realpath(config->state, NULL);

    if (!state)
        return error_errno(err, "find the state folder");

    strlist_extend(&environment->visible_paths, &probe->toolchain.root.exposed);
    for (size_t i = 0; i < mounts->count; i++)
        if (add_operators_mount(environment, mounts->items[i], err) < 0)
            return error_return(err);
    if (probe->manifest.node_modules)
        add_mount(environment, SANDBOX_NODE_MODULES, probe->manifest.node_modules);
    if (inventory_has(&probe->inventory, bytes_of("matplotlib")))
        add_font_cache(environment, state);
    return add_installers(environment, config, state, err);
}

/* Without namespaces, a mount is a link, and an error may name where it leads. */
static int make_paths_reachable(Environment *environment, const RunConfig *config, Error *err)
{
    const RootSpec *root = &environment->probe.toolchain.root;

    if (isolation_mode(config->runtime_dir.mode)->has_mounts)
        return 0;
    for (size_t i = 0; i < root->exposed.count; i++)
        if (isolation_make_reachable(config, root->exposed.items[i], err) < 0)
            return error_return(err);
    for (size_t i = 0; i < root->mounts.count; i++) {
        const char *source = strchr(root->mounts.items[i], '=') + 1;
        if (path_is_within(root->mounts.items[i], SANDBOX_RUNTIME) &&
            !bytes_starts_with(bytes_of(root->mounts.items[i]),
                               SANDBOX_RUNTIME RUNTIME_PACKAGE_SETS "="))
            continue;
        if (isolation_make_reachable(config, source, err) < 0)
            return error_return(err);
        strlist_add(&environment->visible_paths, source);
    }
    return 0;
}

static int launch(Environment *environment, const CgroupTree *cgroups, Error *err)
{
    const RunConfig *config = environment->builder.config;
    SandboxFactory *factory = &environment->factory;

    if (launcher_new(&environment->probe.toolchain.root, cgroups, &config->runtime_dir,
                     &factory->launcher, err) < 0)
        return isolation_suggest_other_mode(config, err);
    environment->builder.runtime_dir = launcher_runtime_dir(factory->launcher);
    factory->modules = &environment->modules;
    factory->name = environment->probe.manifest.name;
    factory->owner = environment->tenant->name ? environment->tenant->name : "";
    factory->digest = environment->probe.inventory.digest.text;
    if (!config->cold)
        environment->modules = module_index_new(&environment->probe.toolchain, &config->preload);
    return pool_add(environment->pool, factory, err);
}

static int set_up(Environment *environment, const char *name, const CgroupTree *cgroups, Error *err)
{
    const RunConfig *config = environment->builder.config;
    AUTO_FREE char *manifest = catalog_path(config->state, name);

    /* The manifest comes first, so that one replaced meanwhile is noticed. */
    watch(environment, manifest, file_cache_stamp);
    watch(environment, DPKG_STATUS, file_cache_stamp);
    if (env_probe_run(config, name, &environment->probe, err) < 0)
        return error_return(err);
    watch_toolchain(environment);
    hide_what_others_own(environment);

    if (limits_resolve(&environment->builder.default_limits, &config->limits, err) < 0 ||
        add_mounts(environment, config, err) < 0 ||
        make_paths_reachable(environment, config, err) < 0 ||
        (environment->pool && launch(environment, cgroups, err) < 0)) {
        err->kind = ERROR_FAILED;
        return error_return(err);
    }
    return 0;
}

int environment_new(const RunConfig *config, const Tenant *tenant, const char *name,
                    const CgroupTree *cgroups, Pool *pool, Environment **ret_environment,
                    Error *err)
{
    Environment *environment = alloc_zeroed(sizeof(*environment));

    environment->tenant = tenant;
    environment->probe = ENV_PROBE_EMPTY;
    environment->builder =
        (CommandBuilder){ config, &environment->probe.toolchain, config->limits.defaults,
                          .pass_env = &tenant->pass_env };
    environment->factory.builder = &environment->builder;
    environment->pool = pool;
    environment->build_has_failed = config->cold; /* or else the pool is about to build one */
    environment->users = 1;
    pthread_mutex_init(&environment->font_mutex, NULL);

    if (set_up(environment, name, cgroups, err) < 0) {
        environment_release(environment);
        return error_return(err);
    }
    *ret_environment = environment;
    return 0;
}

void environment_release(Environment *environment)
{
    if (!environment || --environment->users > 0)
        return;
    if (environment->pool)
        pool_remove(environment->pool, &environment->factory);
    launcher_free(environment->factory.launcher);
    module_index_free(&environment->modules);
    env_probe_free(&environment->probe);
    strlist_free(&environment->visible_paths);
    buffer_free(&environment->stamp);
    for (size_t i = 0; i < environment->watch_count; i++)
        free(environment->watches[i].path);
    free(environment->watches);
    free(environment->font_folder);
    free(environment);
}

int environment_check(Environment *environment, Error *err)
{
    if (!environment->build_has_failed && launcher_is_alive(environment->factory.launcher))
        return 0;
    if (sandbox_probe(environment->factory.launcher, &environment->builder.default_limits.sandbox,
                      err) < 0)
        return error_return(err);
    environment->build_has_failed = false;
    return 0;
}

/* With no mount to show it by, the launcher has a copy of the folder as it was. */
static void copy_fonts_to_runtime_dir(const Environment *environment)
{
    AUTO(strlist_free) StrList names = { 0 };

    file_list(AT_FDCWD, environment->font_folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *source = alloc_printf("%s/%s", environment->font_folder, names.items[i]);
        AUTO_FREE char *target = alloc_printf(
            "%s" RUNTIME_FONT_CACHE "/%s", environment->builder.runtime_dir->files, names.items[i]);
        AUTO(buffer_free) Buffer list = { 0 };
        if (file_read(AT_FDCWD, source, MIB(64), &list) == 0)
            file_create_with(AT_FDCWD, target, 0644, buffer_bytes(&list));
    }
}

void environment_prepare_fonts(Environment *environment, const ExecSpec *spec)
{
    const Toolchain *toolchain = &environment->probe.toolchain;

    if (!environment->font_folder || !spec_may_draw(spec))
        return;

    LOCK_GUARD(&environment->font_mutex);
    AUTO(strlist_free) StrList files = { 0 };
    if (environment->has_font_cache)
        return;

    /* After a failure too, since a run can do without: it then lists the fonts itself. */
    environment->has_font_cache = true;
    if (file_list(AT_FDCWD, environment->font_folder, &files) == 0 && files.count == 0) {
        AUTO_FREE char *script =
            alloc_printf("%s/runtime/list_fonts.py", toolchain->root.install_folder);
        AUTO(buffer_free) Buffer answer = { 0 };
        process_capture(
            (char *[]){ toolchain->python.path, "-E", script, environment->font_folder, NULL },
            &answer, &(Error){ 0 });
    }
    if (!isolation_mode(environment->builder.runtime_dir->mode)->has_mounts)
        copy_fonts_to_runtime_dir(environment);
}
