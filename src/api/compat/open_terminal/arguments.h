/* The arguments of a call, in its query or its body. Models write "" or "null" to leave one out. */
#pragma once

#include "api/compat/open_terminal/user_session.h"

/* "" if it is absent. */
int arguments_text(HttpRequest *http, const char *name, const char **ret_text, Error *err);

/* From 0 to `most`, and 0 if it is absent. */
int arguments_number(HttpRequest *http, const char *name, double most, double *ret_number,
                     Error *err);
int arguments_count(HttpRequest *http, const char *name, uint64_t *ret_count, Error *err);

/* All of the query, as a list of [name, value]. */
json_t *arguments_to_json(const HttpRequest *http);

/* A FieldReader of a string that is not empty. */
int arguments_read_path(const char *place, json_t *value, void *string, Error *err);

/* What most calls are about. */
typedef struct UserPath {
    UserSession session;
    char *path; /* absolute, once it has been opened */
} UserPath;

void user_path_free(UserPath *target);

/* Opens the session, and makes the path absolute. */
int user_path_open(const HttpRequest *http, UserPath *target, Error *err);

/* The same for a path in the query. One that `may_be_absent` is then the chat's folder. */
int user_path_from_query(HttpRequest *http, const char *name, bool may_be_absent, UserPath *target,
                         Error *err);
