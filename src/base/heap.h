/* Tunes how much of what a process has freed glibc's malloc keeps. */
#pragma once

/* For a long-lived process that trims its heap now and then. Call it before starting threads. */
void heap_stay_compact(void);

/* Returns freed memory to the system. */
void heap_trim(void);
