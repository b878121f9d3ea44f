/*
 * Ends a warm program sooner than the kernel would, which first frees all its memory.
 *
 * With nothing left to do but exit, a shim calls kill(FAST_EXIT_PID, status). The filter stops that
 * call, and it is never answered. A program chooses its own status anyway, so the status is
 * believed. That it is done is not: the kernel must show that nothing is left to act.
 */
#pragma once

#include "sandbox/host/sandbox.h"
#include "sandbox/host/seccomp_notify.h"

/*
 * Returns true once nothing in the sandbox can ever act again. After false, the program has been
 * killed, and its init is going to report the end as usual.
 */
bool fast_exit_end_program(const Sandbox *sandbox, const FastExit *fast_exit);
