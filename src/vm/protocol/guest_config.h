/* The settings of a guest's worker. It has one tenant, and is told nothing of any other. */
#pragma once

#include "cluster/protocol/codec.h"
#include "config/config.h"
#include "env/catalog.h"

typedef struct GuestConfig {
    RunConfig run; /* only what a worker needs */
    Manifest *manifests;
    size_t manifest_count;
    StrList variables; /* NAME=VALUE, for the worker itself */
} GuestConfig;

/* What a reader gets lasts as long as its process. */
void codec_guest_config(Codec *codec, GuestConfig *config);
