-- A row is written when a run is admitted, and completed before its caller is answered.
CREATE TABLE runs (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    tenant      TEXT NOT NULL,
    user        TEXT NOT NULL,
    task_id     TEXT NOT NULL,
    owner       INTEGER NOT NULL, -- the byte of owners.lock that the admitting process holds
    created_ms  INTEGER NOT NULL, -- since the Unix epoch
    finished_ms INTEGER,
    outcome     TEXT,             -- NULL while it is queued or running
    code        TEXT,
    setup       TEXT NOT NULL,    -- JSON: the rest of the request, without contents or secrets
    result      TEXT              -- JSON: the reply; NULL if there never was one
) STRICT;

CREATE INDEX runs_unfinished ON runs (owner) WHERE outcome IS NULL;

-- The bytes are in files/, under the id.
CREATE TABLE files (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    run_id     TEXT,
    name       TEXT NOT NULL,
    media_type TEXT NOT NULL,
    bytes      INTEGER NOT NULL,
    sha256     TEXT NOT NULL,
    created_ms INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
