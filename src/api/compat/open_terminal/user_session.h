/* The session that a tenant's user has for all chats, and the folder that each chat is in. */
#pragma once

#include "http/request.h"
#include "model/file_info.h"
#include "session/calls.h"

typedef struct UserSession {
    SessionRef ref;
    const char *chat; /* or "" */
    char *folder;     /* the chat's */
} UserSession;

/* That of the request's X-User-Id, which gets one if it has none. */
int user_session_open(const HttpRequest *http, UserSession *ret_session, Error *err);
void user_session_close(UserSession *session);

/* Without a chat, this does nothing. */
int user_session_set_folder(const UserSession *session, const char *folder, Error *err);

/* Absolute, in a new string. A relative path starts from the chat's folder, and "~" from home. */
char *user_session_resolve(const UserSession *session, const char *path);

/* The mode of what a path leads to, or that of a link which leads nowhere. */
int user_session_stat(const UserSession *session, const char *path, mode_t *ret_mode, Error *err);

/* Returns 1 if something is there, and 0 if nothing is. Then the mode is 0. */
int user_session_probe(const UserSession *session, const char *path, mode_t *ret_mode, Error *err);
