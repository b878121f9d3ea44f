/* What the operator has chosen. Whatever is built from it may keep pointing at it. */
#pragma once

#include "run/limit.h"
#include "run/screen.h"

typedef struct RunConfig {
    char *install_folder;
    char *state;
    char *config_file; /* or NULL */
    char *python;      /* NULL: the one on PATH */
    char *node;
    char *environment; /* the default one, or NULL */
    StrList mounts;    /* NAME=FOLDER */
    StrList allowed_hosts;
    StrList default_hosts; /* for protocols that can't ask */
    uint64_t network_bytes;
    char *cgroup;
    StrList pass_env;
    uint64_t threads;
    bool cold;
    uint64_t spares;
    StrList preload;
    uint64_t workers;
    uint64_t queue;
    LimitPolicy limits;
    ScreenPolicy screen;

    /* Optional. For what the operator should know, though no caller's request failed. */
    void (*notice)(const char *message);
} RunConfig;
