/*
 * A session's kernel for shell steps. It is confined as any program is, and its children share
 * that confinement, so a later step can reach what an earlier one left running.
 */
#pragma once

/* Returns an exit code when its exec pipe has closed. */
int shell_kernel_serve(void);
