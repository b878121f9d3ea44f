/* Open Terminal's API, which Open WebUI gives to its models as tools and to its users as files. */
#pragma once

#include "http/router.h"

#define OPEN_TERMINAL_ROOT "/open-terminal"

extern const RouteTable open_terminal_routes;

/* discovery.c */
Reply open_terminal_config(HttpRequest *http);
Reply open_terminal_tools(HttpRequest *http);
Reply open_terminal_prompt(HttpRequest *http);

/* commands.c */
Reply open_terminal_execute(HttpRequest *http);
Reply open_terminal_list_commands(HttpRequest *http);
Reply open_terminal_poll(HttpRequest *http);
Reply open_terminal_send_input(HttpRequest *http);
Reply open_terminal_kill(HttpRequest *http);

/* files.c */
Reply open_terminal_get_folder(HttpRequest *http);
Reply open_terminal_set_folder(HttpRequest *http);
Reply open_terminal_list(HttpRequest *http);
Reply open_terminal_display(HttpRequest *http);
Reply open_terminal_write(HttpRequest *http);
Reply open_terminal_replace(HttpRequest *http);
Reply open_terminal_make_folder(HttpRequest *http);
Reply open_terminal_move(HttpRequest *http);
Reply open_terminal_delete(HttpRequest *http);

/* read_file.c */
Reply open_terminal_read(HttpRequest *http);
Reply open_terminal_view(HttpRequest *http);
Reply open_terminal_serve(HttpRequest *http);

/* upload.c */
Reply open_terminal_upload(HttpRequest *http);

/* searches.c */
Reply open_terminal_grep(HttpRequest *http);
Reply open_terminal_glob(HttpRequest *http);
Reply open_terminal_match(HttpRequest *http);
Reply open_terminal_archive(HttpRequest *http);
Reply open_terminal_list_skills(HttpRequest *http);
Reply open_terminal_read_skill(HttpRequest *http);
