#include "session/named_session.h"

#include "session/document.h"
#include "session/saved_files.h"

/* It is made in the store, which lets only one have an alias. Its first call loads it. */
static int create(Sessions *sessions, const SessionOptions *options, Error *err)
{
    const Runner *runner = sessions->runner;
    json_auto_t *files = saved_files_none();
    Session *session = NULL;

    if (session_check_saving(runner, err) < 0 || !(session = sessions_make(sessions, options, err)))
        return error_return(err);

    AUTO(saved_session_free) SavedSession saved = document_from_session(session, files, true);
    saved.is_held = false;
    sessions_discard(session);
    return store_save_session(runner->store, &saved, NULL, NULL,
                              tenants_find(&runner->config->tenants, saved.tenant)->storage_bytes,
                              err);
}

int named_session_open(Sessions *sessions, const SessionOptions *options, SessionEntry *ret_entry,
                       Error *err)
{
    int status = directory_find_alias(sessions, options->alias, ret_entry, err);

    if (status != -ERROR_BAD_REFERENCE)
        return status;
    if (create(sessions, options, err) == 0)
        return directory_find_alias(sessions, options->alias, ret_entry, err);

    /* Another caller may have been first. */
    return directory_find_alias(sessions, options->alias, ret_entry, &(Error){ 0 }) == 0
               ? 0
               : error_return(err);
}
