/*
 * The client of an OpenAI-compatible chat-completions service.
 *
 * `retry-after-ms` or `Retry-After` sets the wait before a retry, and `x-should-retry` overrides
 * the status. An error under status 200 goes by its own code. The finish reasons "error", "abort"
 * and "insufficient_system_resource" are retried; 402 and "insufficient_quota" are not. A request
 * that is changed for a quirk costs no try, and once that has worked, all later ones are sent so.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "agent/llm_key.h"
#include "agent/llm_reply.h"
#include "base/cancel.h"
#include "base/json.h"

/* What the operator has chosen. */
typedef struct LlmConfig {
    char *url; /* the base, which ends in /v1; or NULL */
    char *name;
    uint64_t timeout_ms;
    uint64_t max_tokens; /* 0 leaves it to the service */
} LlmConfig;

typedef struct LlmChat {
    const LlmConfig *config;
    const char *install_folder;
    const Conversation *messages;
    const json_t *tools; /* the protocol's array of them, or NULL */
    const Cancel *cancel;
    atomic_uint *quirks; /* what calls have learnt of this service; at first 0 */
} LlmChat;

/* ERROR_FAILED, with how to set one up, if there is no model. */
int llm_check(const LlmConfig *config, Error *err);

/*
 * Gives a reply that ended normally, as llm_reply_read() does, and adds to *usage even if it fails.
 * Tries again, a few times, if the service is busy or failing. A service that takes no tools is
 * asked without. ERROR_CANCELLED is the only failure that is not the model's.
 */
int llm_chat(const LlmChat *chat, Message *ret_reply, Usage *usage, Error *err);
