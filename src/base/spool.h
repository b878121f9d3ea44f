/*
 * Keeps what callers and their code can make large out of a service's own memory. Large blocks of
 * Buffers and of JSON strings share one allowance of the heap. Beyond it, each is a mapping of a
 * nameless file, whose pages the kernel writes out and takes back when memory is wanted.
 */
#pragma once

#include <stdint.h>

/* Any smaller block is always on the heap. */
enum { SPOOL_BLOCK_BYTES = 65536 };

/* Once, before there are other threads. `folder` must last as long as the process. */
void spool_start(const char *folder, uint64_t heap_bytes);

/* What is on the heap beyond the allowance, because the folder is full or is itself in memory. */
uint64_t spool_overflow_bytes(void);
