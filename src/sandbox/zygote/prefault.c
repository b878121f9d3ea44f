#include "sandbox/zygote/prefault.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)

/* Later than the headers of the oldest supported distribution. */
enum {
    POPULATE_READ = 22,
    POPULATE_WRITE = 23,
};

enum { PAGES_AT_ONCE = 512 };

struct Extent {
    uintptr_t start;
    uintptr_t end;
    int advice;
};

static void add_page(ResidentPages *pages, Extent page)
{
    Extent *last = pages->count ? &pages->extents[pages->count - 1] : NULL;

    if (last && last->end == page.start && last->advice == page.advice)
        last->end = page.end;
    else
        *ARRAY_PUSH(pages->extents, pages->count) = page;
    pages->footprint.resident_bytes += page.end - page.start;
    if (page.advice == POPULATE_WRITE)
        pages->footprint.writable_bytes += page.end - page.start;
}

static void add_mapping(ResidentPages *pages, int pagemap_fd, Extent mapping)
{
    size_t page_bytes = (size_t)getpagesize();
    uint64_t entries[PAGES_AT_ONCE];

    for (uintptr_t at = mapping.start; at < mapping.end;) {
        size_t count = MIN(PAGES_AT_ONCE, (mapping.end - at) / page_bytes);
        ssize_t got = pread(pagemap_fd, entries, count * sizeof(*entries),
                            (off_t)(at / page_bytes * sizeof(*entries)));
        if (got <= 0)
            return;
        for (size_t i = 0; i < (size_t)got / sizeof(*entries); i++, at += page_bytes)
            if (entries[i] & PAGE_IS_PRESENT)
                add_page(pages, (Extent){ at, at + page_bytes, mapping.advice });
    }
}

/* A kernel without page maps tells only the totals. */
static int read_totals(Footprint *footprint, Error *err)
{
    AUTO_CLOSE int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);

    if (fd < 0 || file_read_number(fd, "VmRSS:", &footprint->resident_bytes) < 0)
        return error_errno(err, "read the zygote's size");
    footprint->resident_bytes = KIB(footprint->resident_bytes);
    return 0;
}

int prefault_find_pages(ResidentPages *ret_pages, Error *err)
{
    AUTO_CLOSE int pagemap_fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) Buffer maps = { 0 };

    *ret_pages = (ResidentPages){ 0 };
    if (pagemap_fd < 0 || file_read(AT_FDCWD, "/proc/self/maps", MIB(16), &maps) < 0)
        return read_totals(&ret_pages->footprint, err);

    /* Each line begins as "400000-452000 r-xp". */
    for (Bytes rest = buffer_bytes(&maps); rest.size;) {
        char *modes;
        Extent mapping = { .start = strtoul(bytes_split(&rest, '\n').data, &modes, 16) };

        mapping.end = strtoul(modes + 1, &modes, 16);
        mapping.advice = modes[2] == 'w' ? POPULATE_WRITE : POPULATE_READ;
        if (modes[1] == 'r')
            add_mapping(ret_pages, pagemap_fd, mapping);
    }
    return 0;
}

void prefault_pages(const ResidentPages *pages)
{
    for (size_t i = 0; i < pages->count; i++) {
        const Extent *extent = &pages->extents[i];
        madvise((void *)extent->start, extent->end - extent->start, extent->advice);
    }
}
