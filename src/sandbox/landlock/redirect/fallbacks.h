/* Second tries, for ordinary things that a run without namespaces is refused. Each keeps errno. */
#pragma once

#include <stdbool.h>

/* Gives a descriptor for /proc or a file of one of the run's processes, or -1. */
int fallback_open_in_proc(const char *path);

/*
 * Whether it is a folder such as the working directory, which belongs to another user only so that
 * the inputs in it can't be removed. With no path, it is the descriptor's own.
 */
bool fallback_is_shared_folder(int folder_fd, const char *path);

/* A FILE or a DIR, or NULL for a descriptor of -1. */
void *fallback_stream(int fd);
void *fallback_folder(int fd);
