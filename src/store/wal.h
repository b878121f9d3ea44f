/*
 * What SQLite leaves to us of its write-ahead log: who may write or checkpoint, when the log is
 * flushed, and the room that lets a full disk be cleared.
 *
 * Records can only be removed through the log, and the log can only be emptied into the database.
 * So the log always has some room set aside, and the database has room for all that the log holds.
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    PAGE_BYTES = 4096,
    BUSY_TIMEOUT_MS = 10000,
};

typedef struct Wal Wal;

/* The connection is in WAL mode, and has read something. Free this after closing it. */
int wal_open(sqlite3 *connection, Wal **ret_wal, Error *err);
void wal_free(Wal *wal);

/*
 * Every write and checkpoint of every process is made under this lock. Before 3.51.3, SQLite can
 * lose a commit that one connection makes while another begins a checkpoint. The wait is bounded.
 */
int wal_lock(Wal *wal, Error *err);
void wal_unlock(Wal *wal); /* unless a transaction is still open */

/* With the lock: has those who want it wait for minutes, not seconds. */
void wal_announce_rebuild(Wal *wal, bool is_under_way);

/* How much more free disk it would take to make the database's file that large. */
uint64_t wal_lacking_bytes(const Wal *wal, uint64_t database_bytes);

/* Makes the database's file that large. Returns false if the disk has no room for that. */
bool wal_reserve(Wal *wal, uint64_t database_bytes);

/* With the lock, and with a database that has been given its room. */
bool wal_empty(Wal *wal);

/* After a commit that left `pages` in the log. Returns whether a checkpoint is due. */
bool wal_note_commit(Wal *wal, int pages);

/* The only one that any thread may call at any time. */
int wal_flush(Wal *wal, Error *err);

uint64_t wal_bytes(const Wal *wal);
uint64_t wal_free_disk_bytes(const Wal *wal);
