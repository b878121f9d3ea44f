/*
 * cloche-redirect.so is preloaded into the programs of a slot. It redirects them from the fixed
 * places that scripts name, such as /tmp and /dev/shm, to those folders in their slot.
 *
 * It is a convenience and guards nothing: Landlock refuses the host's folders to a program that
 * goes round it.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "sandbox/preload/wrap.h"

/* In the /etc of every slot. */
#define EMPTY_FOLDER "/etc/.empty"

/*
 * Gives `path` itself, or `room`, which then holds it after the slot's own path. A path in another
 * slot is taken to be one that a session's files kept from the last.
 */
const char *redirect(const char *path, char room[PATH_MAX]);

/* Whether it is a folder on the way to the runtime directory, as /tmp usually is. */
bool redirect_is_above_slots(const char *path);

/* Does that to each folder in $PATH. */
void redirect_search_path(void);
