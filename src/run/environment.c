#include "run/environment.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/memo.h"
#include "base/path.h"
#include "base/process.h"
#include "run/isolation.h"
#include "sandbox/layout.h"

/* Installing a font changes one of these, at the latest when fontconfig hears of it. */
static const char *const font_places[] = {
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "/var/cache/fontconfig",
};

static void stamp_fonts(Buffer *stamp)
{
    for (size_t i = 0; i < ARRAY_SIZE(font_places); i++)
        memo_stamp(stamp, font_places[i]);
}

static void stamp_manifest(Buffer *stamp, const RunConfig *config, const char *name)
{
    AUTO_FREE char *path = catalog_path(config->state, name);

    memo_stamp(stamp, path);
}

/* Adding or removing a package changes the time of the folder that holds it. */
static void stamp_files(Buffer *stamp, const Survey *survey)
{
    const Toolchain *toolchain = &survey->toolchain;

    memo_stamp(stamp, toolchain->python.path);
    memo_stamp(stamp, toolchain->node.path);
    memo_stamp(stamp, survey->manifest.node_modules);
    for (size_t i = 0; i < toolchain->package_folders.count; i++)
        memo_stamp(stamp, toolchain->package_folders.items[i]);
    stamp_fonts(stamp);
}

bool environment_is_current(const Environment *environment)
{
    AUTO(buffer_free) Buffer stamp = { 0 };

    stamp_manifest(&stamp, environment->programs.config, environment->survey.manifest.name);
    stamp_files(&stamp, &environment->survey);
    return bytes_equal(buffer_bytes(&stamp), environment->stamp);
}

static void add_mount(Environment *environment, const char *target, const char *source)
{
    strlist_adopt(&environment->survey.toolchain.root.mounts,
                  alloc_printf("%s=%s", target, source));
    strlist_add(&environment->visible_paths, target);
}

static int add_operators_mount(Environment *environment, const char *setting, const char *state,
                               Error *err)
{
    Bytes path = bytes_of(setting);
    AUTO_FREE char *name = bytes_to_string(bytes_split(&path, '='));
    AUTO_FREE char *target = alloc_printf(SANDBOX_MOUNTS "/%s", name);
    AUTO_FREE char *real = realpath(path.data, NULL);
    struct stat st;

    if (!real || stat(real, &st) < 0)
        return error_errno(err, "mount %s", path.data);
    if (!S_ISDIR(st.st_mode) || strcmp(real, "/") == 0 || path_is_within(real, state))
        return error_set(err, EINVAL,
                         "mount %s: it must be a folder, and neither / nor the state folder",
                         path.data);

    add_mount(environment, target, real);
    return 0;
}

/* The folder is mounted while it is empty, and filled if a run ever needs it. */
static void add_font_cache(Environment *environment, const char *state)
{
    AUTO(buffer_free) Buffer key = { 0 };

    buffer_printf(&key, "%s %s ", environment->survey.inventory.digest.text,
                  environment->survey.toolchain.python.path);
    stamp_fonts(&key);

    AUTO_FREE char *folder =
        alloc_printf("%s/cache/fonts-%.16s/", state, sha256_of(buffer_bytes(&key)).text);

    /* Only the folder itself is opened, to the sandbox's user, who meets it through the mount. */
    if (file_make_parents(AT_FDCWD, folder, 0700) == 0 && chmod(folder, 0755) == 0) {
        add_mount(environment, SANDBOX_OWN OWN_FONT_CACHE, folder);
        environment->font_folder = TAKE_PTR(folder);
    }
}

static int add_mounts(Environment *environment, const RunConfig *config, Error *err)
{
    const Survey *survey = &environment->survey;
    AUTO_FREE char *state = realpath(config->state, NULL);

    if (!state)
        return error_errno(err, "find the state folder");

    strlist_extend(&environment->visible_paths, &survey->toolchain.root.exposed);
    for (size_t i = 0; i < config->mounts.count; i++)
        if (add_operators_mount(environment, config->mounts.items[i], state, err) < 0)
            return error_return(err);
    if (survey->manifest.node_modules)
        add_mount(environment, SANDBOX_NODE_MODULES, survey->manifest.node_modules);
    if (inventory_has(&survey->inventory, bytes_of("matplotlib")))
        add_font_cache(environment, state);
    return 0;
}

/* Without namespaces, a mount is a link, and an error may name where it leads. */
static int open_ways(Environment *environment, const RunConfig *config, Error *err)
{
    const RootSpec *root = &environment->survey.toolchain.root;

    if (!yard_is_used(&config->yard))
        return 0;
    for (size_t i = 0; i < root->exposed.count; i++)
        if (isolation_open_way(config, root->exposed.items[i], err) < 0)
            return error_return(err);
    for (size_t i = 0; i < root->mounts.count; i++) {
        const char *source = strchr(root->mounts.items[i], '=') + 1;
        if (path_is_within(root->mounts.items[i], SANDBOX_OWN))
            continue;
        if (isolation_open_way(config, source, err) < 0)
            return error_return(err);
        strlist_add(&environment->visible_paths, source);
    }
    return 0;
}

static int launch(Environment *environment, const CgroupTree *cgroups, Error *err)
{
    const RunConfig *config = environment->programs.config;
    Supplier *supplier = &environment->supplier;

    if (launcher_new(&environment->survey.toolchain.root, cgroups, &config->yard,
                     &supplier->launcher, err) < 0)
        return isolation_offer_other_mode(config, err);
    environment->programs.yard = launcher_yard(supplier->launcher);
    return pool_add(environment->pool, supplier, err);
}

static int set_up(Environment *environment, const char *name, const CgroupTree *cgroups, Error *err)
{
    const RunConfig *config = environment->programs.config;
    AUTO(buffer_free) Buffer stamp = { 0 };

    /* The manifest's comes first, so that one replaced meanwhile is noticed. */
    stamp_manifest(&stamp, config, name);
    if (survey_take(config, name, &environment->survey, err) < 0)
        return error_return(err);
    stamp_files(&stamp, &environment->survey);
    environment->stamp = buffer_take(&stamp);

    if (limits_resolve(&environment->programs.usual_limits, &config->limits, err) < 0 ||
        add_mounts(environment, config, err) < 0 || open_ways(environment, config, err) < 0 ||
        launch(environment, cgroups, err) < 0) {
        err->code = EIO;
        return error_return(err);
    }
    return 0;
}

int environment_new(const RunConfig *config, const char *name, const CgroupTree *cgroups,
                    Pool *pool, Environment **ret_environment, Error *err)
{
    Environment *environment = alloc_zeroed(sizeof(*environment));

    environment->survey = SURVEY_EMPTY;
    environment->programs =
        (Programs){ config, &environment->survey.toolchain, config->limits.defaults, NULL };
    environment->supplier.programs = &environment->programs;
    environment->pool = pool;
    environment->in_doubt = config->cold; /* or else the pool is about to build one */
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
    pool_remove(environment->pool, &environment->supplier);
    launcher_free(environment->supplier.launcher);
    survey_free(&environment->survey);
    strlist_free(&environment->visible_paths);
    free(environment->stamp);
    free(environment->font_folder);
    pthread_mutex_destroy(&environment->font_mutex);
    free(environment);
}

int environment_check(Environment *environment, Error *err)
{
    SandboxSpec spec = { "main.sh", &environment->programs.usual_limits.sandbox, -1, NULL };
    Sandbox *sandbox;

    if (!environment->in_doubt && launcher_is_alive(environment->supplier.launcher))
        return 0;
    if (sandbox_new(environment->supplier.launcher, &spec, &sandbox, err) < 0)
        return error_return(err);
    sandbox_free(sandbox);
    environment->in_doubt = false;
    return 0;
}

/* With no mount to show it by, the launcher has a copy of the folder as it was. */
static void copy_fonts_to_yard(const Environment *environment)
{
    AUTO(strlist_free) StrList names = { 0 };

    file_list(AT_FDCWD, environment->font_folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *source = alloc_printf("%s/%s", environment->font_folder, names.items[i]);
        AUTO_FREE char *target = alloc_printf("%s" OWN_FONT_CACHE "/%s",
                                              environment->programs.yard->own, names.items[i]);
        AUTO(buffer_free) Buffer list = { 0 };
        if (file_read(AT_FDCWD, source, MIB(64), &list) == 0)
            file_create_with(AT_FDCWD, target, 0644, buffer_bytes(&list));
    }
}

void environment_prepare_fonts(Environment *environment, const RunRequest *request)
{
    const Toolchain *toolchain = &environment->survey.toolchain;

    if (!environment->font_folder || !request_may_draw(request))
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
        process_ask(
            (char *[]){ toolchain->python.path, "-E", script, environment->font_folder, NULL },
            &answer, &(Error){ 0 });
    }
    if (yard_is_used(environment->programs.yard))
        copy_fonts_to_yard(environment);
}
