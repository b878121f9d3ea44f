/* E2B's contexts, each of which is a scope of the session. */
#pragma once

#include "http/request.h"

/* Gives a step its language and scope, from the body's language or context_id. Returns a status. */
unsigned contexts_choose(const HttpRequest *http, const json_t *body, RunRequest *step, Error *err);
