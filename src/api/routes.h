/* Every route, and the handlers behind them. openapi.yaml describes the same. */
#pragma once

#include "http/server.h"

extern const Api routes_api;

/* Fills a new request from the body, and sees it through. */
Reply runs_answer(HttpRequest *http, RunRequest *request);

/* For one of the tenant's stored files, wherever its id came from. */
Reply files_send(HttpRequest *http, const Id *id);
int files_remove(const HttpRequest *http, const Id *id, Error *err);

Reply runs_create(HttpRequest *http);
Reply runs_list(HttpRequest *http);
Reply runs_read(HttpRequest *http);
Reply runs_cancel(HttpRequest *http);
Reply runs_take_tool_results(HttpRequest *http);
Reply session_routes_create(HttpRequest *http);
Reply session_routes_list(HttpRequest *http);
Reply session_routes_read(HttpRequest *http);
Reply session_routes_step(HttpRequest *http);
Reply session_routes_delete(HttpRequest *http);
Reply session_routes_pause(HttpRequest *http);
Reply session_routes_fork(HttpRequest *http);
Reply session_files_list(HttpRequest *http);
Reply session_files_read(HttpRequest *http);
Reply session_files_write(HttpRequest *http);
Reply session_files_delete(HttpRequest *http);
Reply process_routes_start(HttpRequest *http);
Reply process_routes_list(HttpRequest *http);
Reply process_routes_read(HttpRequest *http);
Reply process_routes_input(HttpRequest *http);
Reply process_routes_kill(HttpRequest *http);
Reply tasks_create(HttpRequest *http);
Reply tasks_list(HttpRequest *http);
Reply tasks_read(HttpRequest *http);
Reply tasks_cancel(HttpRequest *http);
Reply files_upload(HttpRequest *http);
Reply files_download(HttpRequest *http);
Reply files_delete(HttpRequest *http);
Reply files_inspect(HttpRequest *http);
Reply host_describe(HttpRequest *http);
Reply console_page(HttpRequest *http);
Reply console_asset(HttpRequest *http);
Reply mcp_post(HttpRequest *http);
Reply echo_execute(HttpRequest *http);
Reply flyto_execute(HttpRequest *http);
Reply flyto_list_modules(HttpRequest *http);
Reply flyto_describe_module(HttpRequest *http);
Reply dify_run(HttpRequest *http);
Reply dify_list_dependencies(HttpRequest *http);
Reply fusion_run_code(HttpRequest *http);
Reply fusion_ping(HttpRequest *http);
