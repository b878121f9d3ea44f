-- An operator's key sees the metrics of all tenants.
ALTER TABLE keys ADD COLUMN is_operator INTEGER NOT NULL DEFAULT 0;
