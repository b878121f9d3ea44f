/*
 * One HTTP request to the model's service, which the helper cloche-llm makes.
 *
 * That is a process for one call, so to cancel the call is to kill it.
 */
#pragma once

#include "base/cancel.h"
#include "base/json.h"

typedef struct LlmPost {
    const char *install_folder;
    const char *url;
    const char *body;
    uint64_t timeout_ms;
    const Cancel *cancel;
} LlmPost;

typedef struct LlmResponse {
    StrList fields;      /* which the texts below point into */
    const char *failure; /* "" if there was a whole response */
    long status;
    long retry_after_ms;
    Bytes should_retry; /* "true", "false", or empty where the status decides */
    Bytes body;
    json_t *json; /* the body, or NULL */
} LlmResponse;

/* Fails only if it is cancelled or the helper fails. The caller frees *response in any case. */
int llm_post(const LlmPost *post, LlmResponse *response, Error *err);
void llm_response_free(LlmResponse *response);
