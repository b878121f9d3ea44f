/* What the parts of the store share. */
#pragma once

#include <pthread.h>

#include "store/database.h"
#include "store/store.h"

struct Store {
    char *folder;
    int files_fd;
    int owners_fd;
    int64_t owner;
    pthread_mutex_t mutex; /* for the database */
    Database *database;
};

/* With the mutex held: what a dead process left unfinished becomes "interrupted". */
int store_mark_interrupted(const Store *store, Error *err);
