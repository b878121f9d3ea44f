/* The settings of the state folder, apart from the store so that a back end needs none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PERIOD_UNSET UINT64_MAX

/* How long each kind of thing is kept. */
typedef struct Retention {
    uint64_t files_ms;
    uint64_t content_ms; /* code, streams and whatever else may quote a user's data */
    uint64_t records_ms;
} Retention;

/* Removes what a journal lists, and says whether all is gone. See store_cgroup_journal(). */
typedef bool (*CgroupCleaner)(int dir_fd, const char *journal);

typedef struct StoreConfig {
    CgroupCleaner clear_cgroups;
    Retention retention; /* a period that is unset is as the folder has it */
    bool sync;           /* wait for the disk before calling anything stored */
} StoreConfig;
