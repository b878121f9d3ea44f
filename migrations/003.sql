-- The first schema that was released.

-- A row is written when a run is admitted, and completed before its caller is answered.
--
-- A run's record has two parts. Its facts last as long as the row. Its content (code, setup and
-- result) expires sooner; setup is then ''. A reply is the facts with the other two laid over them.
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
    result      TEXT,             -- JSON: the reply; NULL if there never was one
    facts       TEXT NOT NULL DEFAULT '{}',

    -- These three are set when it ends. src/store/hash_chain.c says how they are computed.
    content_sha256 TEXT,
    position       INTEGER,
    link           TEXT
) STRICT;

CREATE INDEX runs_unfinished ON runs (owner) WHERE outcome IS NULL;
CREATE UNIQUE INDEX runs_in_chain ON runs (position) WHERE position IS NOT NULL;
CREATE INDEX runs_by_tenant ON runs (tenant, seq);
CREATE INDEX runs_by_outcome ON runs (tenant, outcome, seq) WHERE outcome IS NOT NULL;
CREATE INDEX runs_by_user ON runs (tenant, user, seq) WHERE user != '';
CREATE INDEX runs_by_both ON runs (tenant, user, outcome, seq) WHERE user != '';
CREATE INDEX runs_by_task ON runs (tenant, task_id, seq) WHERE task_id != '';

-- One row. The anchor is the last record that was trimmed.
CREATE TABLE chain (
    anchor_position  INTEGER NOT NULL,
    anchor_link      TEXT NOT NULL,
    expired_position INTEGER NOT NULL, -- the last record whose content has expired
    head_position    INTEGER NOT NULL,
    head_link        TEXT
) STRICT;

INSERT INTO chain VALUES (0, hex(zeroblob(32)), 0, 0, hex(zeroblob(32)));

-- One row: the periods that the service was last started with, or NULL for the usual ones. Nothing
-- counts as older than since_ms, which is 0 unless the folder began with an earlier schema.
CREATE TABLE retention (
    since_ms   INTEGER NOT NULL,
    files_ms   INTEGER,
    content_ms INTEGER,
    records_ms INTEGER
) STRICT;

INSERT INTO retention (since_ms) VALUES (0);

-- A row is written when a task is admitted, and again after each of its steps. It has the same two
-- parts as a run: document is '' once it has expired.
CREATE TABLE tasks (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    tenant      TEXT NOT NULL,
    user        TEXT NOT NULL,
    owner       INTEGER NOT NULL, -- as in runs
    created_ms  INTEGER NOT NULL,
    finished_ms INTEGER,
    status      TEXT,             -- NULL while it is running
    document    TEXT NOT NULL,    -- JSON: the reply so far, with all that the model was sent
    facts       TEXT NOT NULL DEFAULT '{}'
) STRICT;

CREATE INDEX tasks_unfinished ON tasks (owner) WHERE status IS NULL;
CREATE INDEX tasks_by_end ON tasks (finished_ms);
CREATE INDEX tasks_with_content ON tasks (finished_ms) WHERE document != '';

-- The bytes are in files/, under the id.
CREATE TABLE files (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    run_id     TEXT,
    name       TEXT NOT NULL,
    media_type TEXT NOT NULL,
    bytes      INTEGER NOT NULL,
    sha256     TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    task_id    TEXT, -- set for a task's inputs, which are kept for its follow-ups
    user       TEXT NOT NULL DEFAULT ''
) STRICT, WITHOUT ROWID;

CREATE INDEX files_by_age ON files (created_ms);

-- What each tenant's files add up to.
CREATE TABLE storage (
    tenant TEXT PRIMARY KEY,
    bytes  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
    INSERT INTO storage VALUES (new.tenant, new.bytes)
    ON CONFLICT (tenant) DO UPDATE SET bytes = bytes + new.bytes;
END;

CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
    UPDATE storage SET bytes = bytes - old.bytes WHERE tenant = old.tenant;
END;

-- A revoked key stays, so that the service never falls back to needing none.
CREATE TABLE keys (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    sha256     TEXT NOT NULL,
    run_only   INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    revoked_ms INTEGER
) STRICT, WITHOUT ROWID;

-- The packages of each environment that a run has had, as JSON.
CREATE TABLE inventories (
    digest   TEXT PRIMARY KEY,
    document TEXT NOT NULL
) STRICT;
