/*
 * E2B's API, on sessions. docs/integrations/e2b.md has the contract. Its clients talk to three
 * services, which are all here: one that manages sandboxes, and within each sandbox one for code
 * and one for files and commands.
 */
#pragma once

#include "http/router.h"

#define E2B_SANDBOX_HEADER "E2b-Sandbox-Id"

/* NULL if the request is none of E2B's. */
const RouteTable *e2b_choose_routes(const HttpRequest *http, const char *path);

/* A failure, as the Connect protocol has it. */
json_t *e2b_connect_error(unsigned status, const char *message);

/* Gives a step its language and scope, from the body's language or context_id. */
int e2b_choose_context(const HttpRequest *http, const json_t *body, RunRequest *step, Error *err);

/* An empty body is an empty object. */
int e2b_parse_body(const HttpRequest *http, json_t **ret_body, Error *err);

unsigned e2b_status_of(const Error *err);
json_t *e2b_plain_error(unsigned status, const char *message);

Reply e2b_unsupported(HttpRequest *http);
Reply e2b_execute(HttpRequest *http);
Reply e2b_create_context(HttpRequest *http);
Reply e2b_list_contexts(HttpRequest *http);
Reply e2b_restart_context(HttpRequest *http);
Reply e2b_remove_context(HttpRequest *http);
Reply e2b_read_file(HttpRequest *http);
Reply e2b_write_files(HttpRequest *http);
Reply e2b_stat(HttpRequest *http);
Reply e2b_list_folder(HttpRequest *http);
Reply e2b_make_folder(HttpRequest *http);
Reply e2b_move(HttpRequest *http);
Reply e2b_remove(HttpRequest *http);
Reply e2b_stream_watch(HttpRequest *http);
Reply e2b_create_watcher(HttpRequest *http);
Reply e2b_read_watcher(HttpRequest *http);
Reply e2b_remove_watcher(HttpRequest *http);
Reply e2b_start_process(HttpRequest *http);
Reply e2b_connect_to_process(HttpRequest *http);
Reply e2b_list_processes(HttpRequest *http);
Reply e2b_send_input(HttpRequest *http);
Reply e2b_close_stdin(HttpRequest *http);
Reply e2b_update_process(HttpRequest *http);
Reply e2b_signal_process(HttpRequest *http);
