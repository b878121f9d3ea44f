#include "sandbox/cgroup/journal.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/quantity.h"
#include "sandbox/cgroup/root.h"

bool cgroup_journal_clear(int dir_fd, const char *journal)
{
    AUTO(buffer_free) Buffer text = { 0 };
    bool all_gone = file_read(dir_fd, journal, MIB(1), &text) == 0;

    for (Bytes rest = buffer_bytes(&text); memchr(rest.data, '\n', rest.size);) {
        AUTO_FREE char *path = bytes_to_string(bytes_split(&rest, '\n'));

        if (bytes_starts_with(bytes_of(path_base(path)), CGROUP_TREE_PREFIX)) {
            cgroup_tree_remove(path);
            all_gone &= access(path, F_OK) < 0;
        }
    }
    return all_gone;
}
