/* The JSON form of a run request. */
#pragma once

#include "run/json.h"
#include "run/request.h"

/* Fills a new request. Every failure is EINVAL, with a message that names the field. */
int request_parse(Bytes text, RunRequest *request, Error *err);

/* Sets one field, for a protocol that has it too. */
int request_parse_field(const char *name, json_t *value, RunRequest *request, Error *err);
