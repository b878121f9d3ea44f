/* Turns the arguments of `cloche run` into a run request. */
#pragma once

#include "cli/settings.h"
#include "run/request.h"

/* *ret_stdin_is_free says whether Cloche's own stdin is left for the program to read. */
int compose_request(const Settings *settings, RunRequest *request, bool *ret_stdin_is_free,
                    Error *err);
