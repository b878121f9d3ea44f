/* Finds out what an environment is, without starting anything that stays. */
#pragma once

#include "backend/local/toolchain.h"
#include "env/inventory.h"

typedef struct Survey {
    Manifest manifest;
    int hold_fd;
    Toolchain toolchain;
    Inventory inventory;
} Survey;

#define SURVEY_EMPTY ((Survey){ .hold_fd = -1 })

/* The name for which a request's `wanted` stands. That may be NULL. */
const char *survey_resolve_name(const RunConfig *config, const Tenant *tenant, const char *wanted);

bool survey_is_open(const RunConfig *config, const Tenant *tenant, const char *name);

/* All that the tenant can ask for, in order. */
StrList survey_names(const RunConfig *config, const Tenant *tenant);

/* ERROR_INVALID, in the same words for an environment that is another's as for one that is not
 * there. */
void survey_explain_absence(const RunConfig *config, const Tenant *tenant, const char *name,
                            Error *err);

/*
 * Until one is made under that name, "default" is the host's own interpreters. ERROR_INVALID if
 * there is no such environment. Free the survey in either case.
 */
int survey_take(const RunConfig *config, const char *name, Survey *survey, Error *err);

/* The same for a survey whose manifest has been filled in already. */
int survey_complete(const RunConfig *config, Survey *survey, Error *err);

void survey_free(Survey *survey);

/* "host", "built" or "adopted". */
const char *survey_origin(const Survey *survey);

json_t *survey_to_json(const char *name, bool is_default, const char *origin,
                       const Inventory *inventory);

/* Describes an environment, or says why it can't be used. NULL if there is none of that name. */
json_t *survey_describe(const RunConfig *config, const Tenant *tenant, const char *name,
                        Error *err);

/* {"environments": [...]} */
json_t *survey_describe_all(const RunConfig *config, const Tenant *tenant);
