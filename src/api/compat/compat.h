/* What the other systems' protocols have in common. Most of their clients are written in Python. */
#pragma once

#include "http/request.h"

/*
 * A request for a protocol that knows only a timeout: it may use every core for that long, and
 * reach the hosts that the operator has chosen for it.
 */
RunRequest compat_request(const HttpRequest *http, Language language, Bytes code, double seconds);

/* Whether a limit, a signal, a denial or Cloche itself ended or broke the run. */
bool compat_was_stopped(const RunResult *result);

/* The run's stderr as a string, and then `last_line` unless that is NULL. */
json_t *compat_stderr(const RunResult *result, const char *last_line);

json_t *compat_stdout(const RunResult *result);

/* As a Python would give it: -N for signal N. It is 0 only if nothing stopped the run. */
int compat_return_code(const RunResult *result);

/* A positive number, or one in a string. Leaves *seconds alone if the value is absent. */
int compat_read_seconds(const json_t *value, double *seconds, Error *err);

/* Appends a string as it is, True, False and None as Python has them, and the rest as JSON. */
void compat_python_text(const json_t *value, Buffer *out);
