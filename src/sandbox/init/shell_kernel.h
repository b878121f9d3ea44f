/*
 * A session's resident for shell steps. It is confined as any program is, and its children share
 * that confinement, so a later step can reach what an earlier one left running.
 */
#pragma once

/* Returns an exit code when its gate has closed. */
int steward_serve(void);
