#include "sandbox/yard.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"

LotPath yard_lot_path(const Yard *yard, uid_t lot_id)
{
    LotPath path = { "" };

    if (yard_is_used(yard))
        snprintf(path.text, sizeof(path.text), "%s/%u", yard->folder, lot_id);
    return path;
}

static char *find_closed_folder(const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');

        AUTO_FREE char *part = alloc_substring(path, (size_t)(end - path));
        struct stat st;
        if (stat(part, &st) == 0 && S_ISDIR(st.st_mode) && !(st.st_mode & S_IXOTH))
            return TAKE_PTR(part);
    }
    return NULL;
}

char *yard_find_barrier(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    char *barrier = real ? find_closed_folder(path) : NULL;

    return barrier || !real ? barrier : find_closed_folder(real);
}
