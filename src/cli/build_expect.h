/* Turns --expect, and the flags that say how a table is read, into expectations. */
#pragma once

#include "cli/settings.h"
#include "model/request.h"

/* For a request that has its inputs. With `as_tables`, each is one whatever its extension. */
int build_expect(const Settings *settings, bool as_tables, RunRequest *request, Error *err);
