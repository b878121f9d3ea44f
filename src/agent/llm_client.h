/* The client of an OpenAI-compatible chat-completions service. */
#pragma once

#include <stdint.h>

#include "base/cancel.h"
#include "base/json.h"

#define MODEL_KEY_VARIABLE "OPENAI_API_KEY"

/* What the operator has chosen. The key is only ever read from the environment. */
typedef struct ModelConfig {
    char *url; /* the base, which ends in /v1; or NULL */
    char *name;
    uint64_t timeout_ms;
    uint64_t max_tokens; /* 0 leaves it to the service */
} ModelConfig;

/* A system message, and then the user's and the model's in turns. */
typedef StrList Conversation;

/* ERROR_FAILED, with how to set one up, if there is no model. */
int model_check(const ModelConfig *config, Error *err);

/*
 * Gives a reply that is whole, not empty and no refusal, without its reasoning. Tries again, a few
 * times, if the service is busy or failing. ERROR_CANCELLED is the only failure that is not the
 * model's.
 */
int model_chat(const ModelConfig *config, const char *install_folder, const Conversation *messages,
               const Cancel *cancel, char **ret_reply, Error *err);

json_t *model_messages_to_json(const Conversation *messages);

/* Replaces *text by one without the key. */
void model_remove_key(char **text);
