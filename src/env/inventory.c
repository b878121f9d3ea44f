#include "env/inventory.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/file_cache.h"
#include "base/json.h"
#include "base/path.h"
#include "base/quantity.h"
#include "base/utf8.h"

static char *normal_name(Bytes name)
{
    char *normal = utf8_printable(bytes_trim(name));

    for (char *c = normal; *c; c++) {
        *c = (char)tolower((unsigned char)*c);
        if (*c == '_' || *c == '.' || *c == '=')
            *c = '-';
    }
    return normal;
}

static Bytes header_of(Bytes text, const char *key)
{
    while (text.size) {
        Bytes line = bytes_split(&text, '\n');
        if (bytes_starts_with(line, key))
            return bytes_trim(bytes_skip(line, strlen(key)));
    }
    return text;
}

/* Leaves out what depends on where and how it was installed: scripts, bytecode and metadata. */
static Sha256 hash_record(StrList *sources, const char *folder)
{
    AUTO_FREE char *path = alloc_printf("%s/RECORD", folder);
    AUTO(buffer_free) Buffer text = { 0 };
    AUTO(strlist_free) StrList lines = { 0 };

    strlist_add(sources, path);
    file_read(AT_FDCWD, path, MIB(64), &text);
    for (Bytes rest = buffer_bytes(&text); rest.size;) {
        Bytes line = bytes_trim(bytes_split(&rest, '\n'));
        if (bytes_contains(line, ",sha256=") && !bytes_starts_with(line, "..") &&
            !bytes_contains(line, ".dist-info/"))
            strlist_adopt(&lines, bytes_to_string(line));
    }
    strlist_sort(&lines);

    AUTO_FREE char *all = strlist_join(&lines, "\n");
    return sha256_of(bytes_of(all));
}

/* The first on the path is the one that an import finds. */
static void add_python_package(Inventory *inventory, StrList *records, StrList *sources,
                               const char *path)
{
    bool is_wheel = strcmp(path_extension(path), "dist-info") == 0;
    AUTO_FREE char *metadata = alloc_printf("%s/%s", path, is_wheel ? "METADATA" : "PKG-INFO");
    AUTO(buffer_free) Buffer text = { 0 };

    if (!is_wheel && strcmp(path_extension(path), "egg-info") != 0)
        return;

    strlist_add_pair(sources, path, metadata);
    if (file_read(AT_FDCWD, metadata, 0, &text) < 0 &&
        errno == ENOTDIR) /* the first block will do */
        file_read(AT_FDCWD, path, 0, &text);

    AUTO_FREE char *name = normal_name(header_of(buffer_bytes(&text), "Name:"));
    AUTO_FREE char *version = utf8_printable(header_of(buffer_bytes(&text), "Version:"));
    if (!*name || strlist_variable(&inventory->packages, name))
        return;
    strlist_adopt(&inventory->packages, alloc_printf("%s=%s", name, version));
    strlist_adopt(records,
                  alloc_printf("pip %s %s %s", name, version, hash_record(sources, path).text));
}

/* For a package from a local folder, of which npm keeps no hash. */
static void add_file_hashes(StrList *records, int parent_fd, const char *name, const char *shown)
{
    AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO(strlist_free) StrList entries = { 0 };
    Sha256 hash;

    if (fd >= 0 && file_list(fd, ".", &entries) < 0 && sha256_of_file(fd, &hash) == 0)
        strlist_adopt(records, alloc_printf("file %s %s", shown, hash.text));
    for (size_t i = 0; i < entries.count; i++) {
        AUTO_FREE char *path = alloc_printf("%s/%s", shown, entries.items[i]);
        add_file_hashes(records, fd, entries.items[i], path);
    }
}

/* A conda prefix has libraries, such as BLAS, that are no Python package. */
static void add_conda_packages(StrList *records, StrList *sources, const char *package_folder)
{
    AUTO_FREE char *folder = path_resolve(package_folder, "../../../conda-meta");
    AUTO(strlist_free) StrList entries = { 0 };

    strlist_add(sources, folder);
    file_list(AT_FDCWD, folder, &entries);
    for (size_t i = 0; i < entries.count; i++)
        strlist_adopt(records, alloc_printf("conda %s", entries.items[i]));
}

static void add_package_folder(Inventory *inventory, StrList *records, StrList *sources,
                               const char *folder)
{
    AUTO(strlist_free) StrList entries = { 0 };

    strlist_add(sources, folder); /* adding, removing or replacing a package changes its time */
    add_conda_packages(records, sources, folder);
    file_list(AT_FDCWD, folder, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        AUTO_FREE char *path = alloc_printf("%s/%s", folder, entries.items[i]);
        add_python_package(inventory, records, sources, path);
    }
}

/* Hashing all their records takes as long as a whole run. `records` is still empty. */
static void add_python_packages(Inventory *inventory, StrList *records,
                                const InventorySources *sources)
{
    const StrList *folders = sources->package_folders;
    AUTO(file_cache_free) FileCache cached = file_cache_open(sources->cache, folders);
    AUTO(buffer_free) Buffer answer = { 0 };

    if (!file_cache_read(&cached, &answer)) {
        for (size_t i = 0; i < folders->count; i++)
            add_package_folder(inventory, records, &cached.sources, folders->items[i]);
        strlist_pack(&inventory->packages, &answer);
        strlist_pack(records, &answer);
        file_cache_write(&cached, buffer_bytes(&answer));
    } else {
        Bytes rest = buffer_bytes(&answer);
        strlist_unpack(&rest, &inventory->packages);
        strlist_unpack(&rest, records);
    }
}

static void add_npm_packages(Inventory *inventory, StrList *records, const char *node_modules)
{
    static const char top[] = "node_modules/";
    AUTO_FREE char *path = alloc_printf("%s/.package-lock.json", node_modules);
    json_auto_t *lock = json_load_file(path, 0, NULL);
    const char *place;
    json_t *package;

    json_object_foreach (json_object_get(lock, "packages"), place, package) {
        const char *version = bytes_of(json_text_at(package, "version")).data;
        const char *integrity = bytes_of(json_text_at(package, "integrity")).data;

        strlist_adopt(records, alloc_printf("npm %s %s %s", place, version, integrity));
        if (!json_object_get(package, "integrity")) {
            AUTO_FREE char *folder = alloc_printf("%s/../%s", node_modules, place);
            add_file_hashes(records, AT_FDCWD, folder, place);
        }
        if (strncmp(place, top, strlen(top)) == 0 && !strstr(place + 1, top))
            strlist_adopt(&inventory->npm_packages,
                          alloc_printf("%s=%s", place + strlen(top), version));
    }
}

static int compare_packages(const void *a, const void *b)
{
    const char *x = *(char *const *)a;
    const char *y = *(char *const *)b;

    while (*x == *y && *x != '=') {
        x++;
        y++;
    }
    return (*x == '=' ? 0 : *x) - (*y == '=' ? 0 : *y);
}

static void sort_by_name(StrList *packages)
{
    if (packages->count)
        qsort(packages->items, packages->count, sizeof(char *), compare_packages);
}

Inventory inventory_take(const InventorySources *sources)
{
    AUTO(strlist_free) StrList records = { 0 };
    Inventory inventory = { 0 };
    struct stat node;

    add_python_packages(&inventory, &records, sources);
    if (sources->python_build) {
        inventory.python_version =
            alloc_substring(sources->python_build, strcspn(sources->python_build, " "));
        strlist_adopt(&records, alloc_printf("python %s", sources->python_build));
    }

    /* Its size stands for its version: asking or hashing it would take longer than a run. */
    if (sources->node && stat(sources->node, &node) == 0)
        strlist_adopt(&records, alloc_printf("node %lld", (long long)node.st_size));
    if (sources->node_modules)
        add_npm_packages(&inventory, &records, sources->node_modules);

    sort_by_name(&inventory.packages);
    sort_by_name(&inventory.npm_packages);
    strlist_sort(&records);
    AUTO_FREE char *all = strlist_join(&records, "\n");
    inventory.digest = sha256_of(bytes_of(all));
    return inventory;
}

Inventory inventory_copy(const Inventory *inventory)
{
    Inventory copy = { alloc_optional(inventory->python_version), .digest = inventory->digest };

    strlist_extend(&copy.packages, &inventory->packages);
    strlist_extend(&copy.npm_packages, &inventory->npm_packages);
    return copy;
}

void inventory_free(Inventory *inventory)
{
    free(inventory->python_version);
    strlist_free(&inventory->packages);
    strlist_free(&inventory->npm_packages);
    *inventory = (Inventory){ 0 };
}

bool inventory_has(const Inventory *inventory, Bytes package)
{
    AUTO_FREE char *name = normal_name(package);

    return strlist_variable(&inventory->packages, name) != NULL;
}

json_t *inventory_packages_to_json(const StrList *packages)
{
    json_t *object = json_object();

    for (size_t i = 0; i < packages->count; i++) {
        Bytes version = bytes_of(packages->items[i]);
        AUTO_FREE char *name = bytes_to_string(bytes_split(&version, '='));
        json_object_set_new(object, name, json_string(version.data));
    }
    return object;
}
