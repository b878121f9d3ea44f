/* What this mode needs of the host and of the settings, and how to get what is missing. */
#pragma once

#include "sandbox/isolation.h"

/* If all is there, chooses the user ids and makes the runtime directory. */
int requirements_check(const IsolationOptions *options, RuntimeDir *runtime_dir, Error *err);
