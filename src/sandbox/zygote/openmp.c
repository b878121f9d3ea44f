/*
 * omp_pause_resource_all() would have to be called before each checkpoint, at the price of new
 * threads for every step, and the older copies that wheels bring lack it. But libgomp reaches a
 * thread's pool only through that thread's local storage. With that as a new thread would have it,
 * it makes a new pool.
 */
#include "sandbox/zygote/openmp.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/path.h"

typedef struct Library {
    const char *path;
    size_t module_id;
    const void *image; /* of its thread-local storage, but for the zeroes at the end */
    size_t image_bytes;
    size_t storage_bytes;
} Library;

typedef struct Libraries {
    Library *items;
    size_t count;
} Libraries;

/* The loader's own way there. dlpi_tls_data is NULL for a library that has never needed it. */
void *find_thread_storage(const size_t module_and_offset[2]) __asm__("__tls_get_addr");

static int note_library(struct dl_phdr_info *info, size_t size, void *context)
{
    Libraries *libraries = context;

    (void)size;
    if (!bytes_starts_with(bytes_of(path_base(info->dlpi_name)), "libgomp"))
        return 0;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++)
        if (part->p_type == PT_TLS)
            *ARRAY_PUSH(libraries->items, libraries->count) =
                (Library){ info->dlpi_name, info->dlpi_tls_modid,
                           (const void *)(info->dlpi_addr + part->p_vaddr), part->p_filesz,
                           part->p_memsz };
    return 0;
}

static void reset(const Library *library, void *handle)
{
    int (*get_threads)(void) = (int (*)(void))dlsym(handle, "omp_get_max_threads");
    void (*set_threads)(int) = (void (*)(int))dlsym(handle, "omp_set_num_threads");

    /* Conda gives LLVM's library this name too, and that one looks after itself. */
    if (!get_threads || !set_threads || dlsym(handle, "__kmpc_fork_call"))
        return;

    int threads = get_threads();
    char *storage = find_thread_storage((size_t[]){ library->module_id, 0 });
    memset(storage, 0, library->storage_bytes);
    memcpy(storage, library->image, library->image_bytes);
    set_threads(threads);
}

void openmp_forget_threads(void)
{
    Libraries libraries = { 0 };

    dl_iterate_phdr(note_library, &libraries);
    for (size_t i = 0; i < libraries.count; i++) {
        void *handle = dlopen(libraries.items[i].path, RTLD_LAZY | RTLD_NOLOAD);
        if (handle) {
            reset(&libraries.items[i], handle);
            dlclose(handle);
        }
    }
    free(libraries.items);
}
