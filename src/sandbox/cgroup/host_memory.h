/* The memory of the host, or of the cgroup in which this process was started. */
#pragma once

#include <stdint.h>

/* The least of the host's memory and the limits of that cgroup and those above it. */
uint64_t host_memory_bytes(void);

/*
 * Opens the file in which the kernel counts the processes of this one's own cgroup that it has
 * killed for memory, or returns -1. Those are the helpers, and any run that has no cgroup.
 */
int host_memory_open_kills(void);
uint64_t host_memory_count_kills(int fd);
