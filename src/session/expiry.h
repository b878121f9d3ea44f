/*
 * A thread that ends or pauses each session when its time is up, saves it when that is due, and
 * moves it off a stopping worker.
 */
#pragma once

#include "session/registry.h"

int expiry_start(Sessions *sessions, Error *err);

/* Ends them all, whether it was started or not. No step or call may be under way. */
void expiry_stop(Sessions *sessions, bool saves_them);
