/*
 * Words the places where a text was found (check/helper/look/find.h) for a model.
 *
 * Cells that only contain the text are shown if they may be listed (listing.h).
 */
#pragma once

#include "agent/subject.h"

void look_find_add(const Task *task, const char *text, const json_t *findings, Buffer *out);
