/* The caller's own program, which reads input/ and output/ and says whether the result is right. */
#pragma once

#include "check/subrun.h"

/* Adds its one check. It gets the checked code's stdout as its stdin. */
int verifier_run(const ParentRun *parent, const Buffer *checked_stdout, Checks *checks, Error *err);
