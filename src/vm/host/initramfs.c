#include "vm/host/initramfs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/install.h"
#include "vm/protocol/layout.h"

/* In cpio's "newc" format, of which the kernel's buffer-format.rst has all that matters. */
typedef struct Archive {
    Buffer bytes;
    unsigned modules;
} Archive;

static void append_aligned(Archive *archive, Bytes bytes)
{
    buffer_append(&archive->bytes, bytes);
    buffer_append(&archive->bytes, (Bytes){ "\0\0\0", -archive->bytes.size % 4 });
}

/* With one link each, the files need no inode numbers. */
static void add_file(Archive *archive, const char *name, Bytes content)
{
    size_t name_bytes = strlen(name) + 1;
    const size_t fields[] = {
        [1] = S_IFREG | 0700, [4] = 1, [6] = content.size, [11] = name_bytes, [12] = 0
    };

    buffer_printf(&archive->bytes, "070701");
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        buffer_printf(&archive->bytes, "%08zx", fields[i]);
    append_aligned(archive, (Bytes){ name, name_bytes });
    append_aligned(archive, content);
}

static void add_module(void *context, Bytes module)
{
    Archive *archive = context;
    AUTO_FREE char *name = alloc_printf(INITRAMFS_MODULE, archive->modules++);

    add_file(archive, name, module);
}

static void archive_free(Archive *archive)
{
    buffer_free(&archive->bytes);
}

int initramfs_make(const Kernel *kernel, const char *install_folder, Bytes guest_config,
                   int *ret_fd, Error *err)
{
    AUTO_FREE char *init_path = alloc_printf("%s/" INSTALL_GUEST_INIT, install_folder);
    AUTO_FREE char *worker_path = alloc_printf("%s/" INSTALL_GUEST, install_folder);
    AUTO(buffer_free) Buffer init = { 0 };
    AUTO(archive_free) Archive archive = { 0 };

    if (file_read(AT_FDCWD, init_path, MIB(64), &init) < 0)
        return error_errno(err, "read %s", init_path);
    if (kernel_read_modules(kernel, add_module, &archive, err) < 0)
        return error_return(err);
    add_file(&archive, "init", buffer_bytes(&init));
    add_file(&archive, INITRAMFS_WORKER, bytes_of(worker_path));
    add_file(&archive, INITRAMFS_CONFIG, guest_config);
    add_file(&archive, "TRAILER!!!", bytes_of(""));

    AUTO_CLOSE int fd = memfd_create("initramfs", MFD_CLOEXEC);
    if (fd < 0 || file_write_fd(fd, buffer_bytes(&archive.bytes)) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(err, "write the initramfs");
    *ret_fd = TAKE_FD(fd);
    return 0;
}
