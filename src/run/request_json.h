/* The JSON form of a run request. */
#pragma once

#include "run/request.h"

/* Fills a new request. Every failure is EINVAL, with a message that names the field. */
int request_parse(Bytes text, RunRequest *request, Error *err);
