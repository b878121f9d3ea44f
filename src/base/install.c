#include "base/install.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/quantity.h"

int install_find(char **ret_folder, Error *err)
{
    /* A build directory, then an installed tree. */
    static const char *const places[] = { ".", CLOCHE_HELPERS_FROM_BINDIR };

    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_errno(err, "find this program through /proc/self/exe");

    AUTO_FREE char *bin = path_parent(self);
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        AUTO_FREE char *folder = path_resolve(bin, places[i]);
        AUTO_FREE char *launcher = alloc_printf("%s/" INSTALL_LAUNCHER, folder);
        if (access(launcher, X_OK) == 0) {
            *ret_folder = TAKE_PTR(folder);
            return 0;
        }
    }
    return error_set(err, ERROR_NO_PROGRAM,
                     INSTALL_LAUNCHER " is neither in %s nor in %s/" CLOCHE_HELPERS_FROM_BINDIR
                                      "; install Cloche with `meson install`",
                     bin, bin);
}

int install_read_runtime(const char *folder, const char *name, Buffer *out, Error *err)
{
    AUTO_FREE char *path = alloc_printf("%s/runtime/%s", folder, name);

    return file_read(AT_FDCWD, path, MIB(1), out) < 0 ? error_errno(err, "read %s", path) : 0;
}
