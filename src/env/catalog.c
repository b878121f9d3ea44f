#include "env/catalog.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/id.h"
#include "base/json.h"
#include "base/path.h"

enum { MANIFEST_VERSION = 1 };

int catalog_check_name(const char *name, Error *err)
{
    size_t length = 0;

    while (isalnum((unsigned char)name[length]) ||
           (length && name[length] && strchr("._-", name[length])))
        length++;
    if (length == 0 || length > MAX_ENVIRONMENT_NAME_BYTES || name[length] != '\0')
        return error_set(err, ERROR_INVALID,
                         "an environment's name has up to %d letters, digits, dots, dashes and "
                         "underscores, and starts with a letter or digit, unlike \"%.80s\"",
                         MAX_ENVIRONMENT_NAME_BYTES, name);
    return 0;
}

char *catalog_path(const char *state, const char *name)
{
    return alloc_printf("%s/environments/%s.json", state, name);
}

StrList catalog_names(const char *state)
{
    AUTO_FREE char *folder = alloc_printf("%s/environments", state);
    AUTO(strlist_free) StrList files = { 0 };
    StrList names = { 0 };

    file_list(AT_FDCWD, folder, &files);
    for (size_t i = 0; i < files.count; i++)
        if (strcmp(path_extension(files.items[i]), "json") == 0)
            strlist_adopt(
                &names, alloc_substring(files.items[i], strlen(files.items[i]) - strlen(".json")));
    strlist_sort(&names);
    return names;
}

int catalog_refuse(const char *name, const StrList *names, Error *err)
{
    AUTO_FREE char *known = strlist_join(names, ", ");

    return error_set(err, ERROR_NOT_FOUND, "there is no environment \"%s\" (%s%.600s)", name,
                     names->count ? "there are: " : "`cloche env create` makes one", known);
}

static int refuse_unknown(const char *state, const char *name, Error *err)
{
    AUTO(strlist_free) StrList names = catalog_names(state);

    return catalog_refuse(name, &names, err);
}

int catalog_read(const char *state, const char *name, Manifest *manifest, Error *err)
{
    if (catalog_check_name(name, err) < 0)
        return error_return(err);

    AUTO_FREE char *path = catalog_path(state, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? refuse_unknown(state, name, err)
                               : error_errno(err, "read %s", path);

    json_auto_t *object = json_loadfd(fd, 0, NULL);
    if (json_integer_value(json_object_get(object, "version")) != MANIFEST_VERSION)
        return error_set(err, ERROR_MALFORMED, "%s is damaged, or from a newer Cloche", path);

    *manifest = (Manifest){
        .name = alloc_string(name),
        .python = alloc_optional(json_text_at(object, "python")),
        .node = alloc_optional(json_text_at(object, "node")),
        .node_modules = alloc_optional(json_text_at(object, "node_modules")),
        .build = alloc_optional(json_text_at(object, "build")),
    };
    return 0;
}

static int lock_folder(const char *path, int operation)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 || flock(fd, operation) < 0 ? -1 : TAKE_FD(fd);
}

int catalog_hold(const Manifest *manifest)
{
    return manifest->build ? lock_folder(manifest->build, LOCK_SH) : -1;
}

int catalog_lock(const char *state, int *ret_lock_fd, Error *err)
{
    AUTO_FREE char *builds = alloc_printf("%s/environments/builds/", state);

    if (file_make_parents(AT_FDCWD, builds, 0700) < 0)
        return error_errno(err, "make %s", builds);
    *ret_lock_fd = lock_folder(builds, LOCK_EX | LOCK_NB);
    if (*ret_lock_fd < 0 && errno == EWOULDBLOCK)
        return error_set(err, ERROR_CONFLICT,
                         "another `cloche env` is at work in %s; try again after it", state);
    return *ret_lock_fd < 0 ? error_errno(err, "lock %s", builds) : 0;
}

int catalog_new_build(const char *state, Manifest *manifest, Error *err)
{
    AUTO_FREE char *real = realpath(state, NULL);

    if (!real)
        return error_errno(err, "find %s", state);
    manifest->build =
        alloc_printf("%s/environments/builds/%s-%.8s", real, manifest->name, id_new().text);
    return mkdir(manifest->build, 0755) < 0 ? error_errno(err, "make %s", manifest->build) : 0;
}

int catalog_write(const char *state, const Manifest *manifest, Error *err)
{
    AUTO_FREE char *path = catalog_path(state, manifest->name);
    AUTO_FREE char *draft = alloc_printf("%s.new", path);
    json_auto_t *object = json_pack("{si ss? ss? ss? ss?}", "version", MANIFEST_VERSION, "python",
                                    manifest->python, "node", manifest->node, "node_modules",
                                    manifest->node_modules, "build", manifest->build);

    if (!object)
        return error_set(err, ERROR_INVALID, "the environment's paths are not UTF-8");

    AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || json_dumpfd(object, fd, JSON_INDENT(2)) < 0 || fsync(fd) < 0 ||
        rename(draft, path) < 0)
        return error_errno(err, "write %s", path);
    return 0;
}

int catalog_remove(const char *state, const char *name, Error *err)
{
    if (catalog_check_name(name, err) < 0)
        return error_return(err);

    AUTO_FREE char *path = catalog_path(state, name);
    if (unlink(path) == 0)
        return 0;
    return errno == ENOENT ? refuse_unknown(state, name, err) : error_errno(err, "remove %s", path);
}

/* An environment may be adopted from, or built on, another's build, so any mention keeps one. */
static bool is_mentioned(const Manifest *manifest, const char *build)
{
    AUTO_FREE char *base = manifest->python ? realpath(manifest->python, NULL) : NULL;
    const char *paths[] = { base, manifest->build, manifest->python, manifest->node,
                            manifest->node_modules };
    AUTO_FREE char *part = alloc_printf("/builds/%s", build);

    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        if (paths[i] && strstr(paths[i], part))
            return true;
    return false;
}

static bool is_wanted(const char *state, const char *build)
{
    AUTO(strlist_free) StrList names = catalog_names(state);

    for (size_t i = 0; i < names.count; i++) {
        AUTO(manifest_free) Manifest manifest = { 0 };
        if (catalog_read(state, names.items[i], &manifest, &(Error){ 0 }) < 0 ||
            is_mentioned(&manifest, build))
            return true;
    }
    return false;
}

void catalog_sweep(const char *state)
{
    AUTO_FREE char *folder = alloc_printf("%s/environments/builds", state);
    AUTO(strlist_free) StrList builds = { 0 };

    file_list(AT_FDCWD, folder, &builds);
    for (size_t i = 0; i < builds.count; i++) {
        AUTO_FREE char *path = alloc_printf("%s/%s", folder, builds.items[i]);
        AUTO_CLOSE int fd =
            is_wanted(state, builds.items[i]) ? -1 : lock_folder(path, LOCK_EX | LOCK_NB);
        if (fd >= 0)
            file_remove_tree(path);
    }
}

void manifest_free(Manifest *manifest)
{
    free(manifest->name);
    free(manifest->python);
    free(manifest->node);
    free(manifest->node_modules);
    free(manifest->build);
    *manifest = (Manifest){ 0 };
}
