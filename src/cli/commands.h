/* The commands. Each returns its exit code, or a negative value and an error for main() to print.
 */
#pragma once

#include "cli/settings.h"

enum {
    EXIT_TIMEOUT = 124,
    EXIT_COULD_NOT = 125,
};

int command_run(Settings *settings, Error *err);
int command_ask(Settings *settings, Error *err);
int command_inspect(Settings *settings, Error *err);
int command_serve(Settings *settings, Error *err);
int command_doctor(Settings *settings, Error *err);
int command_env(Settings *settings, Error *err);
int command_env_check(Settings *settings, const char *name, Error *err);

/* Marks a failure as the caller's own mistake, whatever its cause. */
int command_blame_usage(Error *err);

/* Blocks the signals that ask Cloche to stop, and gives a descriptor from which to read them. */
int command_catch_signals(int *ret_fd, Error *err);
