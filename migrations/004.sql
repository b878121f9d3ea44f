-- An operator's key sees the metrics of all tenants.
ALTER TABLE keys ADD COLUMN is_operator INTEGER NOT NULL DEFAULT 0;

-- The head is missing if the folder's very first start was cut short.
UPDATE chain SET head_link = anchor_link WHERE head_link IS NULL;

-- Nothing below rewrites a table, so that a folder whose disk is nearly full can be opened.

-- The key that stored it. Where this is NULL, the key is the one in the facts of its run, if any.
ALTER TABLE files ADD COLUMN key_id TEXT;

-- What `cloche mcp` stores may have shorter periods than the folder.
ALTER TABLE files ADD COLUMN expires_ms INTEGER;

CREATE INDEX files_by_expiry ON files (expires_ms) WHERE expires_ms IS NOT NULL;

CREATE TABLE run_periods (
    id TEXT PRIMARY KEY,
    content_ms INTEGER,
    records_ms INTEGER
) WITHOUT ROWID;

-- Records count toward a tenant's storage, by the bytes of their texts.
ALTER TABLE runs ADD COLUMN stored_bytes INTEGER AS (
    length(CAST(facts AS BLOB)) + length(CAST(setup AS BLOB)) +
    coalesce(length(CAST(code AS BLOB)), 0) + coalesce(length(CAST(result AS BLOB)), 0));

ALTER TABLE tasks ADD COLUMN stored_bytes INTEGER AS (
    length(CAST(facts AS BLOB)) + length(CAST(document AS BLOB)));

ALTER TABLE storage ADD COLUMN record_bytes INTEGER NOT NULL DEFAULT 0;

INSERT INTO storage SELECT tenant, 0, sum(stored_bytes) FROM runs WHERE true GROUP BY tenant
ON CONFLICT (tenant) DO UPDATE SET record_bytes = record_bytes + excluded.record_bytes;

INSERT INTO storage SELECT tenant, 0, stored_bytes FROM tasks WHERE true
ON CONFLICT (tenant) DO UPDATE SET record_bytes = record_bytes + excluded.record_bytes;

DROP TRIGGER file_added;

CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
    INSERT INTO storage VALUES (new.tenant, new.bytes, 0)
    ON CONFLICT (tenant) DO UPDATE SET bytes = bytes + new.bytes;
END;

CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
    INSERT INTO storage VALUES (new.tenant, 0, new.stored_bytes)
    ON CONFLICT (tenant) DO UPDATE SET record_bytes = record_bytes + new.stored_bytes;
END;

CREATE TRIGGER run_changed AFTER UPDATE OF facts, code, setup, result ON runs BEGIN
    UPDATE storage SET record_bytes = record_bytes + new.stored_bytes - old.stored_bytes
    WHERE tenant = new.tenant;
END;

CREATE TRIGGER run_removed AFTER DELETE ON runs BEGIN
    DELETE FROM run_periods WHERE id = old.id;
    UPDATE storage SET record_bytes = record_bytes - old.stored_bytes WHERE tenant = old.tenant;
END;

CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
    INSERT INTO storage VALUES (new.tenant, 0, new.stored_bytes)
    ON CONFLICT (tenant) DO UPDATE SET record_bytes = record_bytes + new.stored_bytes;
END;

CREATE TRIGGER task_changed AFTER UPDATE OF facts, document ON tasks BEGIN
    UPDATE storage SET record_bytes = record_bytes + new.stored_bytes - old.stored_bytes
    WHERE tenant = new.tenant;
END;

CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
    UPDATE storage SET record_bytes = record_bytes - old.stored_bytes WHERE tenant = old.tenant;
END;
