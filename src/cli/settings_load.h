/* Fills the Settings. One table drives the flags, the config file and the help. */
#pragma once

#include <stdio.h>

#include "cli/settings.h"

/* Reads a command's arguments, and the config file beneath them. Free the result in either case. */
int settings_load(Scope command, char *const *arguments, Settings *settings, Error *err);
void settings_free(Settings *settings);

void settings_print_help(Scope command, FILE *out);
