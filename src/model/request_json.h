/* The JSON form of a run request. */
#pragma once

#include "base/json.h"
#include "model/request.h"

/* Fills a new request. Every failure is ERROR_INVALID, with a message that names the field. */
int request_parse(Bytes text, RunRequest *request, Error *err);

/* A FieldReader that sets one field of a RunRequest, for a protocol that has it too. */
int request_parse_field(const char *name, json_t *value, void *request, Error *err);

/* FieldReaders for what a task has too. The first two take the RunRequest, the last its Limits. */
int request_read_inputs(const char *place, json_t *value, void *request, Error *err);
int request_read_network(const char *place, json_t *value, void *request, Error *err);
int request_read_limits(const char *place, json_t *value, void *limits, Error *err);
