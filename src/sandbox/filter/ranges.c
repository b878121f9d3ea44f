#include "sandbox/filter/ranges.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>

#include "base/cleanup.h"
#include "base/file.h"

enum {
    PREAMBLE = 3,
    MAX_BOUNDS = 250, /* a jump reaches 255 instructions */
};

/* Between two bounds that follow each other, calls are in turn allowed and not. */
typedef struct Search {
    uint32_t bounds[MAX_BOUNDS];
    size_t count;
    struct sock_filter code[PREAMBLE + MAX_BOUNDS + 1];
} Search;

void ranges_mark(Ranges *ranges, int call)
{
    if (call >= 0 && call < RANGES_CALLS - 1)
        ranges->is_allowed[call] = true;
}

/*
 * Puts at `place` a binary search among the bounds from `first` up to `end`, one instruction for
 * each. Returns where a call goes that is known to lie above all earlier bounds and below all
 * later.
 */
static size_t add_search(Search *search, size_t first, size_t end, size_t place)
{
    size_t allowing = PREAMBLE + search->count;
    size_t middle = (first + end) / 2;

    if (first == end)
        return first % 2 ? allowing : allowing + 1;

    size_t below = add_search(search, first, middle, place + 1);
    size_t above = add_search(search, middle + 1, end, place + 1 + middle - first);
    search->code[place] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, search->bounds[middle],
                                     (uint8_t)(above - place - 1), (uint8_t)(below - place - 1));
    return place;
}

int ranges_write_filter(const Ranges *ranges, uint32_t architecture, int fd)
{
    Search search = { 0 };

    for (uint32_t call = 0; call < RANGES_CALLS; call++) {
        if (ranges->is_allowed[call] == search.count % 2)
            continue;
        if (search.count == MAX_BOUNDS)
            return -E2BIG;
        search.bounds[search.count++] = call;
    }
    if (search.count == 0)
        return 0;

    struct sock_filter *code = search.code;
    code[0] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch));
    code[1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, architecture, 0,
                                           (uint8_t)(search.count + 2));
    code[2] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    add_search(&search, 0, search.count, PREAMBLE);
    code[PREAMBLE + search.count] =
        (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

    Bytes bytes = { (const char *)code, (PREAMBLE + search.count + 1) * sizeof(*code) };
    return file_write_fd(fd, bytes) < 0 ? -errno : 0;
}
