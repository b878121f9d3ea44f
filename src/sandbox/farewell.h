/*
 * Ends a warm program sooner than the kernel would, which first frees all its memory.
 *
 * With nothing left to do but exit, a shim calls kill(FAREWELL_PID, status). The filter holds that
 * call up, and it is never answered. A program chooses its own status anyway, so the word is worth
 * as much as an exit. That it is done is not believed: the kernel must show that nothing is left to
 * act.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { FAREWELL_PID = 0x7FC10C4E }; /* no process can have this id; farewell.js knows it too */

typedef struct Farewell {
    uint64_t call_id;
    int status;
} Farewell;

typedef struct Sandbox Sandbox;

/*
 * Returns true once nothing in the sandbox can ever act again. After false, the program has been
 * killed, and its init is going to report the end as usual.
 */
bool farewell_silence(const Sandbox *sandbox, const Farewell *farewell);
