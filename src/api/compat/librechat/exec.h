/* What a plain run and one that calls tools have in common. */
#pragma once

#include "http/request.h"

/* All of a request but its language. *ret_given is as run_files.h has it. */
int librechat_read_run(const HttpRequest *http, json_t *body, RunRequest *request,
                       json_t **ret_given, Error *err);

json_t *librechat_render_result(const HttpRequest *http, const json_t *given,
                                const RunResult *result);
