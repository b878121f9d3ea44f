/* Turns the arguments of `cloche run`, `ask` and `inspect` into requests. */
#pragma once

#include "agent/request.h"
#include "cli/settings.h"

/* *ret_stdin_is_free says whether Cloche's own stdin is left for the program to read. */
int build_request(const Settings *settings, RunRequest *request, bool *ret_stdin_is_free,
                  Error *err);

int build_task(const Settings *settings, TaskRequest *request, Error *err);

/* All but the question, the files and the expectations, which are the first question's alone. */
int build_follow_up(const Settings *settings, TaskRequest *request, Error *err);

int build_inspection(const Settings *settings, RunRequest *request, Error *err);

void build_add_file(RunRequest *request, const char *name, const char *path, off_t bytes);

/* Only --input and --env. */
int build_inputs_and_env(const Settings *settings, RunRequest *request, Error *err);
