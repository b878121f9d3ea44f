/*
 * A session's sandbox, from the call that needs it to the pause that saves it. Steps and calls
 * share the session. Whoever saves it, or gives it a sandbox, has it alone. All of this is for one
 * who has entered the session, and holds no lock.
 */
#pragma once

#include "session/session.h"

/*
 * Resumes the session, and sees that it has a sandbox. A first `step` is left to open that itself,
 * and must call session_note_opened() when it has. Calls give NULL.
 */
int session_acquire(Session *session, const ExecSpec *step, const Cancel *cancel, Error *err);
void session_note_opened(Session *session, const Isolation *isolation);
void session_release(Session *session, bool is_step);

/* The first waits for the step that is at work, beside which calls go on, and then for those. */
void session_begin_exclusive(Session *session);
void session_end_exclusive(Session *session);

/* Between those two. Unless it `is_current`, the session is going to go on. */
int session_save(Session *session, bool is_current, Error *err);

/* Returns 1 if it was paused already. */
int session_pause(Session *session, bool keeps_variables, Error *err);

/* If it can't be saved, it is held still all the same, until the next call. */
int session_pause_when_due(Session *session, Error *err);

/* Saves one that is at work, and lets it go on. Returns whether its processes may change more. */
bool session_save_in_passing(Session *session);

/* Whether its worker is stopping. It is for one who has the session alone, or finds that none does.
 */
bool session_must_move(const Session *session);

/* Saves it and gives its sandbox up, so that the next call gets one on another worker. */
void session_move(Session *session);

/* Ends its processes and its sandbox. */
void session_close(Session *session, const char *reason);
