/* How much of what a process has freed stays with it. These need glibc. */
#pragma once

/* For a process that lives long and calls the next now and then. It must have one thread yet. */
void heap_stay_compact(void);

/* Returns freed memory to the system. */
void heap_give_back(void);
