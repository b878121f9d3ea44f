/* The files that a run is given by reference, and those that it leaves in /mnt/data. */
#pragma once

#include "http/request.h"

/*
 * Adds the files that `references` names to the request's inputs. *ret_given is for the next
 * function. One that the caller does not have is ERROR_FORBIDDEN.
 */
int run_files_give(const HttpRequest *http, json_t *references, RunRequest *request,
                   json_t **ret_given, Error *err);

/*
 * Makes a storage session of what the run has made or changed, and puts session_id, files and
 * deleted_files into `reply`. Whatever could not be kept gets a line in `notes`.
 */
void run_files_report(const HttpRequest *http, const json_t *given, const RunResult *result,
                      json_t *reply, StrList *notes);
