#include "vm/protocol/guest_config.h"

static void codec_limits(Codec *codec, Limits *limits)
{
    for (const LimitSpec *limit = limit_specs; limit < limit_specs + LIMIT_COUNT; limit++)
        codec_number(codec, (char *)limits + limit->offset, sizeof(uint64_t), UINT64_MAX);
}

static void codec_run_config(Codec *codec, RunConfig *run)
{
    char **texts[] = { &run->install_folder,
                       &run->python,
                       &run->node,
                       &run->environment,
                       &run->packages.index_url,
                       &run->packages.npm_registry,
                       &run->packages.wheels,
                       &run->guest.packaged_etc };
    uint64_t *numbers[] = { &run->packages.bytes, &run->threads, &run->spares,
                            &run->warm_ms,        &run->workers, &run->sessions };

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        codec_optional(codec, texts[i]);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        CODEC_NUMBER(codec, *numbers[i], UINT64_MAX);
    CODEC_FLAG(codec, run->cold);
    codec_list(codec, &run->preload);
    codec_list(codec, &run->tenants.defaults.mounts);
    codec_list(codec, &run->tenants.defaults.allowed_packages);
    codec_limits(codec, &run->limits.defaults);
    codec_limits(codec, &run->limits.ceilings);
}

void codec_guest_config(Codec *codec, GuestConfig *config)
{
    codec_run_config(codec, &config->run);
    codec_list(codec, &config->variables);
    for (size_t i = 0; codec_next(codec, i, config->manifest_count, SIZE_MAX); i++) {
        Manifest *manifest = CODEC_ITEM(codec, config->manifests, config->manifest_count, i);

        codec_text(codec, &manifest->name);
        codec_optional(codec, &manifest->python);
        codec_optional(codec, &manifest->node);
        codec_optional(codec, &manifest->node_modules);
    }
}
