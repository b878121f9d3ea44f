/*
 * A pin keeps a stored file's bytes on the disk, whichever process sweeps, for as long as a run, a
 * task or a session needs them. It is the path of a marker in pending/, and ends when that is
 * unlinked or its process dies. The file still expires for everyone else, and its caller may still
 * delete it.
 */
#pragma once

#include "store/store.h"

/* Pin a file before looking it up, so that no sweep can come between the two. */
int store_pin_file(const Store *store, const Id *id, char **ret_pin, Error *err);
