/* A session that callers know by its alias alone, and that is made when it is first wanted. */
#pragma once

#include "session/directory.h"

/* Finds the one with the options' alias, or makes it. Callers that come at once get the same. */
int named_session_open(Sessions *sessions, const SessionOptions *options, SessionEntry *ret_entry,
                       Error *err);
