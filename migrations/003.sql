-- A run's record has two parts. Its facts last as long as the row. Its content (code, setup and
-- result) expires sooner; setup is then ''. A reply is the facts with the other two laid over them.
ALTER TABLE runs ADD COLUMN facts TEXT NOT NULL DEFAULT '{}';

-- These three are set when it ends. src/store/chain.c says how they are computed.
ALTER TABLE runs ADD COLUMN content_sha256 TEXT;
ALTER TABLE runs ADD COLUMN position INTEGER;
ALTER TABLE runs ADD COLUMN link TEXT;

UPDATE runs SET facts = json_patch(
    json_remove(setup, '$.args', '$.expect'),
    json_remove(coalesce(result, '{}'), '$.message', '$.stdout_excerpt', '$.stderr_excerpt',
                '$.error', '$.checks'))
WHERE json_valid(setup) AND json_valid(coalesce(result, '{}'));

CREATE UNIQUE INDEX runs_in_chain ON runs (position) WHERE position IS NOT NULL;
CREATE INDEX runs_by_tenant ON runs (tenant, seq);
CREATE INDEX runs_by_outcome ON runs (tenant, outcome, seq) WHERE outcome IS NOT NULL;
CREATE INDEX runs_by_user ON runs (tenant, user, seq) WHERE user != '';
CREATE INDEX runs_by_both ON runs (tenant, user, outcome, seq) WHERE user != '';
CREATE INDEX runs_by_task ON runs (tenant, task_id, seq) WHERE task_id != '';

-- One row. The anchor is the last record that was trimmed. The head is NULL until the records that
-- were there before the chain have been linked.
CREATE TABLE chain (
    anchor_position  INTEGER NOT NULL,
    anchor_link      TEXT NOT NULL,
    expired_position INTEGER NOT NULL, -- the last record whose content has expired
    head_position    INTEGER NOT NULL,
    head_link        TEXT
) STRICT;

INSERT INTO chain VALUES (0, hex(zeroblob(32)), 0, 0, NULL);

-- One row: the periods that the service was last started with, or NULL for the usual ones. Nothing
-- counts as older than since_ms, since what was stored before then was stored for good.
CREATE TABLE retention (
    since_ms   INTEGER NOT NULL,
    files_ms   INTEGER,
    content_ms INTEGER,
    records_ms INTEGER
) STRICT;

INSERT INTO retention (since_ms) VALUES (CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER));

-- The same two parts: document is '' once it has expired.
ALTER TABLE tasks ADD COLUMN facts TEXT NOT NULL DEFAULT '{}';

UPDATE tasks SET facts = json_remove(
    document, '$.answer', '$.question', '$.earlier_questions', '$.earlier_code', '$.context',
    '$.expect', '$.checks',
    '$.rounds', '$.model_calls', '$.error', '$.unverified_because')
WHERE json_valid(document);

CREATE INDEX tasks_by_end ON tasks (finished_ms);
CREATE INDEX tasks_with_content ON tasks (finished_ms) WHERE document != '';

ALTER TABLE files ADD COLUMN user TEXT NOT NULL DEFAULT '';

UPDATE files SET user = coalesce((SELECT user FROM runs WHERE id = files.run_id),
                                 (SELECT user FROM tasks WHERE id = files.task_id), '');

CREATE INDEX files_by_age ON files (created_ms);

-- What each tenant's files add up to.
CREATE TABLE storage (
    tenant TEXT PRIMARY KEY,
    bytes  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

INSERT INTO storage SELECT tenant, sum(bytes) FROM files GROUP BY tenant;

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
