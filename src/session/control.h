/* What a caller can do to a session as a whole. */
#pragma once

#include "session/registry.h"

/* As session_pause(). It waits for the step that is at work. */
int control_pause(const SessionRef *ref, bool keeps_variables, Error *err);
int control_resume(const SessionRef *ref, Error *err);

/* Has its files saved within ten seconds, and then each minute for as long as a process runs. */
void control_save_soon(const SessionRef *ref);

/* It then ends or pauses `ms` from now, unless it idles out first. ERROR_INVALID past the ceiling.
 */
int control_set_time_left(const SessionRef *ref, uint64_t ms, bool may_shorten, Error *err);

/* For how long it is kept after a pause, or from now if it is paused. 0 is as long as may be. */
int control_set_keep_time(const SessionRef *ref, uint64_t ms, Error *err);

/* `edit` is called with the registry's lock held. It fails by returning a negated kind. */
int control_edit_attachment(const SessionRef *ref,
                            int (*edit)(void *context, json_t *attachment, Error *err),
                            void *context, Error *err);

/*
 * A new session with the files and the settings of another, or of a snapshot. Of `own`, it
 * takes the periods and `on_idle` where they are set, more variables, the alias and the attachment;
 * and the network too if it `has_own_network`.
 */
int control_fork(const SessionRef *ref, const SessionOptions *own, bool has_own_network,
                 json_t **ret_session, Error *err);

/* Keeps its files and settings for as long as a paused session's. */
int control_snapshot(const SessionRef *ref, const char *alias, json_t *attachment, Id *ret_id,
                     Error *err);
