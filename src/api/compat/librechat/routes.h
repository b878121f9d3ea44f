/* LibreChat's code API, under /librechat/v1. docs/integrations/librechat.md has the contract. */
#pragma once

#include "http/router.h"

/* NULL unless the path is of this protocol. */
const RouteTable *librechat_choose_routes(const char *path);

Reply librechat_exec(HttpRequest *http);
Reply librechat_exec_programmatic(HttpRequest *http);
Reply librechat_upload(HttpRequest *http);
Reply librechat_upload_batch(HttpRequest *http);
Reply librechat_download(HttpRequest *http);
Reply librechat_describe_file(HttpRequest *http);
Reply librechat_list_files(HttpRequest *http);
Reply librechat_delete_file(HttpRequest *http);
