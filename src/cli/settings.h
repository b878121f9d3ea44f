/* Every setting. One table drives the flags, the config file and the help. */
#pragma once

#include <stdio.h>

#include "env/build.h"
#include "run/config.h"

typedef enum Scope {
    SCOPE_RUN = 1 << 0,
    SCOPE_SERVE = 1 << 1,
    SCOPE_DOCTOR = 1 << 2,
    SCOPE_ENV = 1 << 3,
    SCOPE_FILE = 1 << 4,
} Scope;

typedef struct Settings {
    RunConfig engine;
    bool help;
    bool json;
    char *isolation;

    char *listen;
    bool no_auth;

    StrList operands;
    char *code;
    char *request_file;
    char *language;
    char *layout;
    StrList inputs;
    StrList env;
    Limits limits; /* for this one run */
    char *out;
    bool overwrite;
    bool quiet;

    Blueprint blueprint;
    char *samples;
} Settings;

/* Reads a command's arguments, and the config file beneath them. Free the result in either case. */
int settings_load(Scope command, char *const *arguments, Settings *settings, Error *err);
void settings_free(Settings *settings);

void settings_print_help(Scope command, FILE *out);
