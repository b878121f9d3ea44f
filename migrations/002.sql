-- A row is written when a task is admitted, and again after each of its steps.
CREATE TABLE tasks (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    tenant      TEXT NOT NULL,
    user        TEXT NOT NULL,
    owner       INTEGER NOT NULL, -- as in runs
    created_ms  INTEGER NOT NULL,
    finished_ms INTEGER,
    status      TEXT,             -- NULL while it is running
    document    TEXT NOT NULL     -- JSON: the reply so far, with all that the model was sent
) STRICT;

CREATE INDEX tasks_unfinished ON tasks (owner) WHERE status IS NULL;

-- Set for a task's inputs, which are kept for its follow-ups.
ALTER TABLE files ADD COLUMN task_id TEXT;
