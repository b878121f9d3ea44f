/*
 * Makes an environment with the tools that the host has: uv or pip, micromamba, npm. They run
 * outside any sandbox, at the operator's command, and their progress goes to stderr.
 */
#pragma once

#include "base/cancel.h"
#include "env/catalog.h"

/* Any string may be NULL. */
typedef struct EnvSpec {
    char *requirements;
    char *adopt;          /* a venv or conda prefix to use as it is */
    char *python;         /* to make the venv from; by default the one on PATH */
    char *python_version; /* or else one to be got from uv or micromamba */
    char *installer;      /* "uv" or "pip"; by default uv if there is one */
    char *index_url;
    char *wheels; /* a folder to install from, with no network */
    StrList npm_packages;
    char *npm_registry;
} EnvSpec;

/* Fills in a manifest that has only a name. The catalog must be locked, and swept afterwards. */
int build_environment(const char *state, const EnvSpec *spec, const Cancel *cancel,
                      void (*announce)(const char *step), Manifest *manifest, Error *err);
