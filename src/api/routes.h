/* Every route, and the handlers behind them. openapi.yaml describes the same. */
#pragma once

#include "http/server.h"

extern const Api routes_api;

/* Fills a new request from the body, and sees it through. */
Reply runs_answer(Exchange *exchange, RunRequest *request);

Reply runs_create(Exchange *exchange);
Reply runs_list(Exchange *exchange);
Reply runs_read(Exchange *exchange);
Reply runs_cancel(Exchange *exchange);
Reply session_routes_create(Exchange *exchange);
Reply session_routes_list(Exchange *exchange);
Reply session_routes_read(Exchange *exchange);
Reply session_routes_list_files(Exchange *exchange);
Reply session_routes_step(Exchange *exchange);
Reply session_routes_delete(Exchange *exchange);
Reply tasks_create(Exchange *exchange);
Reply tasks_read(Exchange *exchange);
Reply tasks_cancel(Exchange *exchange);
Reply files_upload(Exchange *exchange);
Reply files_download(Exchange *exchange);
Reply files_delete(Exchange *exchange);
Reply files_inspect(Exchange *exchange);
Reply host_describe(Exchange *exchange);
Reply console_page(Exchange *exchange);
Reply console_asset(Exchange *exchange);
Reply mcp_post(Exchange *exchange);
Reply echo_execute(Exchange *exchange);
Reply flyto_execute(Exchange *exchange);
Reply flyto_list_modules(Exchange *exchange);
Reply flyto_describe_module(Exchange *exchange);
Reply dify_run(Exchange *exchange);
Reply dify_list_dependencies(Exchange *exchange);
Reply fusion_run_code(Exchange *exchange);
Reply fusion_ping(Exchange *exchange);
