/*
 * Ends a warm program sooner than the kernel would, which first frees all its memory.
 *
 * With nothing left to do but exit, a shim calls kill(FAST_EXIT_PID, status). The filter holds that
 * call up, and it is never answered. A program chooses its own status anyway, so the word is worth
 * as much as an exit. That it is done is not believed: the kernel must show that nothing is left to
 * act.
 */
#pragma once

#include "sandbox/host/sandbox.h"
#include "sandbox/host/seccomp_notify.h"

/*
 * Returns true once nothing in the sandbox can ever act again. After false, the program has been
 * killed, and its init is going to report the end as usual.
 */
bool fast_exit_silence(const Sandbox *sandbox, const FastExit *fast_exit);
