/* Where the helpers and shims are: found from the executable, so that a copy can be moved. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define INSTALL_LAUNCHER "cloche-launcher"
#define INSTALL_SERVICE "cloche-serve"
#define INSTALL_PROXY "cloche-proxy"
#define INSTALL_LLM_HELPER "cloche-llm"
#define INSTALL_TABLE_HELPER "cloche-table"
#define INSTALL_INIT "cloche-init"
#define INSTALL_VMM "cloche-vmm"
#define INSTALL_GUEST_INIT "cloche-guest-init"
#define INSTALL_GUEST "cloche-guest"
#define INSTALL_DAEMON "cloche-daemon"
#define INSTALL_ZYGOTE_LIBRARY "cloche-zygote.so"
#define INSTALL_ACCESS_LOG "cloche-access-log.so"

/* The folder that holds the helpers, runtime/, environments/, migrations/ and openapi.yaml. */
int install_find(char **ret_folder, Error *err);

/* Appends a file of runtime/ in that folder. */
int install_read_runtime(const char *folder, const char *name, Buffer *out, Error *err);
