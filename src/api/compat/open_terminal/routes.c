#include "api/compat/open_terminal/routes.h"

/* A user's id is no secret, and opens all of that user's files. So a run-only key won't do. */
static const Route routes[] = {
    { "GET", "/open-terminal/api/config", open_terminal_config, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/openapi.json", open_terminal_tools, BODY_NONE, ACCESS_OPEN },
    { "GET", "/open-terminal/system", open_terminal_prompt, BODY_NONE, ACCESS_RECORDS },
    { "POST", "/open-terminal/execute", open_terminal_execute, BODY_JSON, ACCESS_RECORDS },
    { "GET", "/open-terminal/execute", open_terminal_list_commands, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/execute/NAME/status", open_terminal_poll, BODY_NONE, ACCESS_RECORDS },
    { "POST", "/open-terminal/execute/NAME/input", open_terminal_send_input, BODY_JSON,
      ACCESS_RECORDS },
    { "DELETE", "/open-terminal/execute/NAME", open_terminal_kill, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/cwd", open_terminal_get_folder, BODY_NONE, ACCESS_RECORDS },
    { "POST", "/open-terminal/files/cwd", open_terminal_set_folder, BODY_JSON, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/list", open_terminal_list, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/display", open_terminal_display, BODY_NONE, ACCESS_RECORDS },
    { "POST", "/open-terminal/files/write", open_terminal_write, BODY_JSON, ACCESS_RECORDS },
    { "POST", "/open-terminal/files/replace", open_terminal_replace, BODY_JSON, ACCESS_RECORDS },
    { "POST", "/open-terminal/files/mkdir", open_terminal_make_folder, BODY_JSON, ACCESS_RECORDS },
    { "POST", "/open-terminal/files/move", open_terminal_move, BODY_JSON, ACCESS_RECORDS },
    { "DELETE", "/open-terminal/files/delete", open_terminal_delete, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/read", open_terminal_read, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/view", open_terminal_view, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/serve/REST", open_terminal_serve, BODY_NONE, ACCESS_RECORDS },
    { "POST", "/open-terminal/files/upload", open_terminal_upload, BODY_LARGE, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/grep", open_terminal_grep, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/glob", open_terminal_glob, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/files/matches", open_terminal_match, BODY_NONE, ACCESS_RECORDS },
    { "POST", "/open-terminal/files/archive", open_terminal_archive, BODY_JSON, ACCESS_RECORDS },
    { "GET", "/open-terminal/skills", open_terminal_list_skills, BODY_NONE, ACCESS_RECORDS },
    { "GET", "/open-terminal/skills/read", open_terminal_read_skill, BODY_NONE, ACCESS_RECORDS },
};

static json_t *error_of(unsigned status, const char *message)
{
    (void)status;
    return json_pack("{so}", "detail", json_from_text(message));
}

const RouteTable open_terminal_routes = { routes,
                                          ARRAY_SIZE(routes),
                                          { http_status_of, error_of } };
