/* GNU OpenMP, alone among the common thread pools, does not notice a fork. */
#pragma once

/* For the child: has each copy of libgomp start new threads, and not wait for the parent's. */
void openmp_forget_threads(void);
