#include "vm/host/kernel.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"

#define IMAGE_PREFIX "vmlinuz-"
#define MAX_MODULE_BYTES MIB(64)

static const char *const needed[] = { "virtio_mmio", "virtio_console", "9pnet_virtio", "9p",
                                      "overlay" };

static const struct {
    const char *extension;
    const char *program;
} compressors[] = { { "xz", "xz" }, { "zst", "zstd" }, { "gz", "gzip" } };

typedef struct ModuleReader {
    StrList paths; /* NAME=PATH */
    StrList seen;
    void (*take)(void *context, Bytes module);
    void *context;
} ModuleReader;

static char *find_newest_image(void)
{
    AUTO(strlist_free) StrList names = { 0 };
    const char *newest = NULL;

    file_list(AT_FDCWD, "/boot", &names);
    for (size_t i = 0; i < names.count; i++)
        if (bytes_starts_with(bytes_of(names.items[i]), IMAGE_PREFIX) &&
            !strstr(names.items[i], "-cloud-") && /* these lack 9p */
            (!newest || strverscmp(names.items[i], newest) > 0))
            newest = names.items[i];
    return newest ? alloc_printf("/boot/%s", newest) : NULL;
}

int kernel_find(const VmConfig *config, Kernel *kernel, Error *err)
{
    kernel->image = config->kernel ? realpath(config->kernel, NULL) : find_newest_image();
    if (!kernel->image && !config->kernel)
        return error_set(
            err, ERROR_NO_PROGRAM,
            "there is no kernel in /boot: install linux-image-amd64, or set vm-kernel");
    if (!kernel->image || access(kernel->image, R_OK) < 0)
        return error_errno_as(err, ERROR_NO_PROGRAM, "read the kernel %s",
                              kernel->image ? kernel->image : config->kernel);

    Bytes version = bytes_of(path_base(kernel->image));
    if (!config->modules && !bytes_seek(&version, IMAGE_PREFIX))
        return error_set(err, ERROR_NO_PROGRAM,
                         "%s is not named " IMAGE_PREFIX "VERSION, so set vm-modules",
                         kernel->image);

    AUTO_FREE char *beside = alloc_printf("../../lib/modules/%s", version.data);
    kernel->modules =
        config->modules ? alloc_string(config->modules) : path_resolve(kernel->image, beside);
    if (access(kernel->modules, R_OK | X_OK) < 0)
        return error_errno_as(err, ERROR_NO_PROGRAM, "read the kernel's modules in %s (vm-modules)",
                              kernel->modules);
    return 0;
}

void kernel_free(Kernel *kernel)
{
    free(kernel->image);
    free(kernel->modules);
}

/* A package that was only unpacked has no modules.dep, so the files themselves are asked. */
static StrList list_modules(char *folder)
{
    FTS *tree = fts_open((char *[]){ folder, NULL },
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    StrList paths = { 0 };

    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        const char *end = strstr(entry->fts_name, ".ko");
        if (end)
            strlist_adopt(&paths, alloc_printf("%.*s=%s", (int)(end - entry->fts_name),
                                               entry->fts_name, entry->fts_path));
    }
    if (tree)
        fts_close(tree);
    return paths;
}

static int unpack(const char *path, Buffer *module, Error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(compressors); i++) {
        AUTO_FREE char *program = NULL;

        if (strcmp(path_extension(path), compressors[i].extension) != 0)
            continue;
        if (process_locate(compressors[i].program, &program, err) < 0 ||
            process_capture((char *[]){ program, "-dc", (char *)path, NULL }, module, err) < 0)
            return error_wrap(err, "unpack %s", path);
        return 0;
    }
    return file_read(AT_FDCWD, path, MAX_MODULE_BYTES, module) < 0
               ? error_errno(err, "read %s", path)
               : 0;
}

/* One that has no file is taken to be built in. If it is not, the guest says what it lacks. */
static int read_module(ModuleReader *reader, const char *name, Error *err)
{
    const char *path = strlist_variable(&reader->paths, name);
    AUTO(buffer_free) Buffer module = { 0 };

    if (!path || strlist_has(&reader->seen, name))
        return 0;
    strlist_add(&reader->seen, name);
    if (unpack(path, &module, err) < 0)
        return error_return(err);

    Bytes rest = buffer_bytes(&module);
    Bytes names = bytes_seek(&rest, "depends=") ? bytes_split(&rest, '\0') : bytes_of("");
    while (names.size) {
        AUTO_FREE char *other = bytes_to_string(bytes_split(&names, ','));
        if (read_module(reader, other, err) < 0)
            return error_return(err);
    }
    reader->take(reader->context, buffer_bytes(&module));
    return 0;
}

int kernel_read_modules(const Kernel *kernel, void (*take)(void *context, Bytes module),
                        void *context, Error *err)
{
    ModuleReader reader = { list_modules(kernel->modules), { 0 }, take, context };
    int status = 0;

    for (size_t i = 0; status == 0 && i < ARRAY_SIZE(needed); i++)
        status = read_module(&reader, needed[i], err);
    strlist_free(&reader.paths);
    strlist_free(&reader.seen);
    return status;
}
