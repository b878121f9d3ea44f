/* Removes the cgroups of a process that has ended, by the journal that cgroup_tree_open() kept. */
#pragma once

#include <stdbool.h>

/* Returns whether all are gone. One whose last processes are dying stays for the next time. */
bool cgroup_journal_clear(int dir_fd, const char *journal);
