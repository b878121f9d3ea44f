/* Keeps the values of a run's environment variables out of records, even if it printed them. */
#pragma once

#include "audit/secret_fragments.h"
#include "base/json.h"
#include "base/quantity.h"

#define SECRET_PLACEHOLDER "[redacted]"

/* In a request's text, for anything but one whole value as it is. A replay can't put that back. */
#define SECRET_PART_PLACEHOLDER SECRET_PLACEHOLDER "<part>"

/* Bounds the secrets times the text, since the search is under none of the run's limits. */
#define MAX_SEARCHED_BYTES MIB(256)

/* Shorter values, such as "1" and "UTC", are no secrets and would riddle the text. */
enum { MIN_SECRET_BYTES = MIN_FRAGMENT_BYTES };

/* The values in `env` and those of the host's variables in `passed`. */
StrList secrets_of(const StrList *env, const StrList *passed);

/* Adds the values of a list of NAME=VALUE. */
void secrets_add(StrList *secrets, const StrList *env);

/* Several times the size of the values, so it is not kept while a run waits or works. */
typedef struct Redactor {
    const StrList *values; /* borrowed */
    Fragments fragments;
} Redactor;

Redactor redactor_new(const StrList *secrets);
void redactor_free(Redactor *redactor);

/* Appends what a run has produced, with the placeholder for each secret and each part of one. */
void redact_output(const Redactor *redactor, Bytes text, Buffer *out);

/* The same for code, names and the like, which may share a host's name or a path with a value. */
void redact_request(const Redactor *redactor, Bytes text, Buffer *out);

/* The same for every string within `value`, which they return. */
json_t *redact_output_within(const Redactor *redactor, json_t *value);
json_t *redact_request_within(const Redactor *redactor, json_t *value);

/* Hands over what a run has produced in order, in parts that are all secret or all harmless. */
typedef void (*PartHandler)(void *context, Bytes part, bool is_secret);
void redactor_split(const Redactor *redactor, Bytes text, PartHandler handle, void *context);

/* Whether it holds the whole of a secret, or of one of its lines. */
bool redactor_finds(const Redactor *redactor, Bytes text);
