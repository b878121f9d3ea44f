#include "backend/local/added_packages.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/fs_owner.h"
#include "base/path.h"
#include "model/packages.h"
#include "sandbox/layout.h"

#define NODE_MODULES "node_modules"

enum {
    INSTALL_TIMEOUT_MS = 300000,
    MAX_SETS = 64,
};

void added_packages_free(AddedPackages *added)
{
    for (size_t i = 0; i < added->count; i++)
        package_set_free(&added->sets[i]);
    free(added->sets);
    strlist_free(&added->wanted);
    fd_close(&added->requests_fd);
    *added = (AddedPackages){ added->resolver, added->allowed, .requests_fd = -1 };
}

static const PackageSet *current_set(const AddedPackages *added)
{
    static const PackageSet empty = { .id = { EMPTY_PACKAGE_SET } };

    return added->count ? &added->sets[added->count - 1] : &empty;
}

static int add_set(AddedPackages *added, PackageRequest request, const Cancel *cancel,
                   uint64_t deadline_ms, Error *err)
{
    const PackageSet *old = current_set(added);
    PackageSet set;

    if (added->count == MAX_SETS)
        return error_set(err, ERROR_NO_PACKAGE, "that has been done %d times already", MAX_SETS);
    if (package_resolve(&added->resolver, request, cancel, deadline_ms, &set, err) < 0)
        return error_return(err);

    /* Python goes through the stage's link, but Node keeps the paths that that has led to. */
    if (added->count && (strcmp(old->id.text, set.id.text) == 0 || !packages_have_npm(&old->lock)))
        package_set_free(&added->sets[--added->count]);
    *ARRAY_PUSH(added->sets, added->count) = set;
    return 0;
}

static bool has_all(const StrList *list, const StrList *requirements)
{
    for (size_t i = 0; i < requirements->count; i++)
        if (!packages_find(list, requirements->items[i]))
            return false;
    return true;
}

/* A replay gets its record's whole set, when it first asks for some of that. */
static int add_for_replay(AddedPackages *added, const StrList *lock, const Cancel *cancel,
                          uint64_t deadline_ms, Error *err)
{
    if (!added->allowed->count)
        return error_set(err, ERROR_NO_PACKAGE, "none is allowed (--allow-package)");
    return add_set(added, (PackageRequest){ lock, &(StrList){ 0 } }, cancel, deadline_ms, err);
}

static int add(AddedPackages *added, const ExecSpec *spec, const StrList *wanted,
               const Cancel *cancel, uint64_t deadline_ms, Error *err)
{
    AUTO(strlist_free) StrList all = { 0 };
    bool is_new = false;

    if (packages_check(wanted, &spec->allowed_packages, err) < 0 ||
        packages_check(wanted, added->allowed, err) < 0) {
        err->kind = ERROR_NO_PACKAGE;
        return error_return(err);
    }
    if (has_all(&spec->package_lock, wanted))
        return add_for_replay(added, &spec->package_lock, cancel, deadline_ms, err);

    strlist_extend(&all, wanted);
    for (size_t i = 0; i < wanted->count; i++)
        is_new |= !strlist_has(&added->wanted, wanted->items[i]);
    for (size_t i = 0; i < added->wanted.count; i++)
        if (!packages_find(wanted, added->wanted.items[i]))
            strlist_add(&all, added->wanted.items[i]);
    if (!is_new)
        return 0;
    if (add_set(added, (PackageRequest){ &current_set(added)->lock, &all }, cancel, deadline_ms,
                err) < 0)
        return error_return(err);
    strlist_free(&added->wanted);
    strlist_extend(&added->wanted, &all);
    return 0;
}

int added_packages_resolve(AddedPackages *added, const ExecSpec *spec, const Cancel *cancel,
                           Error *err)
{
    uint64_t deadline_ms = clock_now_ms() + INSTALL_TIMEOUT_MS;
    AUTO(strlist_free) StrList wanted = { 0 };

    strlist_extend(&wanted, &spec->packages);
    for (char **first = spec->session_packages.items; first && *first; first++)
        if (!packages_find(&spec->packages, *first) && !packages_find(&added->wanted, *first))
            strlist_add(&wanted, *first);

    if (wanted.count && (spec->package_lock.count
                             ? add_for_replay(added, &spec->package_lock, cancel, deadline_ms, err)
                             : add(added, spec, &wanted, cancel, deadline_ms, err)) < 0)
        return error_wrap(err, "add the packages");

    /* A session that is brought back has the lock of what it had asked for. */
    if (spec_is_step(spec) && spec->package_lock.count && !added->wanted.count)
        strlist_extend(&added->wanted, &wanted);
    return 0;
}

/* It takes the place of a link into an earlier set, and of nothing else. */
static void link_module(const char *sets, const char *target, int folder_fd, const char *name)
{
    char old[PATH_MAX] = "";

    if (readlinkat(folder_fd, name, old, sizeof(old) - 1) > 0 && strcmp(old, target) != 0 &&
        path_is_within(old, sets))
        unlinkat(folder_fd, name, 0);
    (void)!symlinkat(target, folder_fd, name);
}

/* A link for each, since Node remembers where a link has led. The folder may be hostile. */
static void link_modules(uid_t run_uid, const char *sets, const char *source, const char *target,
                         int parent_fd, const char *name)
{
    AUTO(strlist_free) StrList names = { 0 };
    struct stat parent;

    if (file_list(AT_FDCWD, source, &names) < 0 || fstat(parent_fd, &parent) < 0)
        return;

    Owner owner = { run_uid ? run_uid : parent.st_uid, parent.st_gid };
    Owner own = owner_become(owner);
    mkdirat(parent_fd, name, 0755);
    AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    owner_resume(&own);

    for (size_t i = 0; fd >= 0 && i < names.count; i++) {
        const char *module = names.items[i];
        AUTO_FREE char *inner_source = alloc_printf("%s/%s", source, module);
        AUTO_FREE char *inner_target = alloc_printf("%s/%s", target, module);

        if (*module == '@' && *name != '@') {
            link_modules(run_uid, sets, inner_source, inner_target, fd, module);
            continue;
        }
        AUTO(owner_resume) Owner saved = owner_become(owner);
        link_module(sets, inner_target, fd, module);
    }
}

/* As the sandbox has it, or NULL. */
static char *sets_folder(const AddedPackages *added)
{
    AUTO_FREE char *on_host = package_store_path(added->resolver.index.config->state, "");

    return added->sandbox->mode->has_mounts ? alloc_string(SANDBOX_RUNTIME RUNTIME_PACKAGE_SETS)
                                            : realpath(on_host, NULL);
}

static int link_set(const AddedPackages *added, Error *err)
{
    const char *id = current_set(added)->id.text;
    AUTO_FREE char *sets = sets_folder(added);

    if (!sets)
        return error_errno(err, "find the added packages");

    AUTO_FREE char *target = alloc_printf("%s/%s", sets, id);
    AUTO_FREE char *modules_target = alloc_printf("%s/" NODE_MODULES, target);
    AUTO_FREE char *tree = package_store_path(added->resolver.index.config->state, id);
    AUTO_FREE char *modules = alloc_printf("%s/" NODE_MODULES, tree);

    if (sandbox_put_link(added->sandbox, STAGE_PACKAGES, target, err) < 0)
        return error_return(err);
    link_modules(added->sandbox->run_uid, sets, modules, modules_target,
                 added->sandbox->fds[INIT_FD_WORKSPACE], NODE_MODULES);
    return 0;
}

/* A line has a token and requirements, between tabs. runtime/installers/request.py writes it. */
static void answer(AddedPackages *added, Bytes line, const Cancel *cancel, uint64_t deadline_ms)
{
    AUTO(strlist_free) StrList wanted = { 0 };
    AUTO(buffer_free) Buffer reply = { 0 };
    Bytes token = bytes_split(&line, '\t');
    Error err;

    while (line.size)
        strlist_adopt(&wanted, bytes_to_string(bytes_split(&line, '\t')));

    bool is_added = wanted.count &&
                    add(added, added->spec, &wanted, cancel, deadline_ms, &err) == 0 &&
                    link_set(added, &err) == 0;
    buffer_printf(&reply, "%s\n",
                  is_added || !wanted.count      ? ""
                  : err.kind == ERROR_NO_PACKAGE ? err.message
                                                 : "Cloche could not install it");
    if (!is_added && wanted.count && err.kind == ERROR_FAILED)
        config_notice(added->resolver.index.config, "packages were not added: %s", err.message);
    buffer_append(&reply, token);
    sandbox_put_file(added->sandbox, STAGE_INSTALLED, buffer_bytes(&reply), &err);
}

static void serve(void *context, const Cancel *cancel, uint64_t deadline_ms)
{
    AddedPackages *added = context;
    char chunk[PIPE_BUF];
    ssize_t got = read(added->requests_fd, chunk, sizeof(chunk));

    if (got > 0 && chunk[got - 1] == '\n')
        answer(added, (Bytes){ chunk, (size_t)got - 1 }, cancel, deadline_ms);
}

int added_packages_expose(AddedPackages *added, const ExecSpec *spec, const Sandbox *sandbox,
                          Requests *ret_requests, Error *err)
{
    added->spec = spec;
    added->sandbox = sandbox;
    if (!sandbox->is_session)
        fd_close(&added->requests_fd);
    if (!added->allowed->count || !spec_may_add_packages(spec))
        return 0;

    /* Open for writing too, so that it never hangs up. */
    if (added->requests_fd < 0)
        added->requests_fd =
            openat(sandbox->fds[INIT_FD_STAGE], STAGE_INSTALLS, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (added->requests_fd < 0)
        return error_errno(err, "open the pipe for installs");
    *ret_requests = (Requests){ serve, added, added->requests_fd };
    return link_set(added, err);
}

void added_packages_report(const AddedPackages *added, Report *report)
{
    strlist_free(&report->added_packages);
    strlist_extend(&report->added_packages, &current_set(added)->lock);
}
