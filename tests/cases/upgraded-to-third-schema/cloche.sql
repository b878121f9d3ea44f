-- A database of schema 2, after the first release had opened and upgraded it.
BEGIN TRANSACTION;
CREATE TABLE chain (
    anchor_position  INTEGER NOT NULL,
    anchor_link      TEXT NOT NULL,
    expired_position INTEGER NOT NULL, -- the last record whose content has expired
    head_position    INTEGER NOT NULL,
    head_link        TEXT
) STRICT;
INSERT INTO "chain" VALUES(0,'0000000000000000000000000000000000000000000000000000000000000000',0,4,'63128c09a919cd28a837455595ec726f15bc9ec6a4bb270924041f615abe4de5');
CREATE TABLE files (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    run_id     TEXT,
    name       TEXT NOT NULL,
    media_type TEXT NOT NULL,
    bytes      INTEGER NOT NULL,
    sha256     TEXT NOT NULL,
    created_ms INTEGER NOT NULL
, task_id TEXT, user TEXT NOT NULL DEFAULT '') STRICT, WITHOUT ROWID;
INSERT INTO "files" VALUES('e8c69d31d8789a98be297ef546063690','default','7312f269839787064f040362c1cf4778','loud.txt','text/plain',22,'9f6a411992bd1a0d1c738fea160997e7492aa1f99d7d4f5622ee71d25a2ba962',1703595665574,NULL,'ada');
CREATE TABLE inventories (
    digest   TEXT PRIMARY KEY,
    document TEXT NOT NULL
) STRICT;
CREATE TABLE keys (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    sha256     TEXT NOT NULL,
    run_only   INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    revoked_ms INTEGER
) STRICT, WITHOUT ROWID;
CREATE TABLE retention (
    since_ms   INTEGER NOT NULL,
    files_ms   INTEGER,
    content_ms INTEGER,
    records_ms INTEGER
) STRICT;
INSERT INTO "retention" VALUES(1798901809742,NULL,NULL,NULL);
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
, facts TEXT NOT NULL DEFAULT '{}', content_sha256 TEXT, position INTEGER, link TEXT) STRICT;
INSERT INTO "runs" VALUES(1,'7312f269839787064f040362c1cf4778','default','ada','t-1',391590169326434608,1703595665531,1703595665574,'ok','text = open(''input/in.txt'').read()
open(''output/loud.txt'', ''w'').write(text.upper())
print(''wrote it'')','{"language":"python","layout":"folders","code_sha256":"6f11d0fedfedc7aa6c12c0ad2a4a2db80539f9247eecd8a86530d54c0802927b","args":[],"env_names":[],"inputs":[{"name":"in.txt","bytes":22}],"limits":{"wall_ms":30000,"cpu_ms":30000,"memory_bytes":1073741824,"processes":128,"disk_bytes":268435456,"output_bytes":16777216,"excerpt_bytes":65536,"artifacts":100,"artifact_bytes":67108864},"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"allowed_modules":[],"working_dir":null,"network":{"allow":[]}}','{"run_id":"7312f269839787064f040362c1cf4778","outcome":"ok","next":"deliver","message":"The code ran and made 1 file.","exit_code":0,"signal":null,"timed_out":false,"stdout_excerpt":"wrote it\n","stderr_excerpt":"","stdout_bytes":9,"stderr_bytes":0,"truncated":false,"error":null,"artifacts":[{"name":"loud.txt","file_id":"e8c69d31d8789a98be297ef546063690","bytes":22,"media_type":"text/plain","sha256":"9f6a411992bd1a0d1c738fea160997e7492aa1f99d7d4f5622ee71d25a2ba962"}],"rejected_artifacts":[],"displays":[],"checks":[],"verified_by":"none","security_events":[],"connections":[],"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"resource_usage":{"wall_ms":39,"cpu_ms":26,"peak_memory_bytes":3694592,"queued_ms":5},"isolation":{"mode":"namespaces","memory":"cgroup1","landlock_abi":11,"warm":false}}','{"language":"python","layout":"folders","code_sha256":"6f11d0fedfedc7aa6c12c0ad2a4a2db80539f9247eecd8a86530d54c0802927b","env_names":[],"inputs":[{"name":"in.txt","bytes":22}],"limits":{"wall_ms":30000,"cpu_ms":30000,"memory_bytes":1073741824,"processes":128,"disk_bytes":268435456,"output_bytes":16777216,"excerpt_bytes":65536,"artifacts":100,"artifact_bytes":67108864},"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"allowed_modules":[],"working_dir":null,"network":{"allow":[]},"run_id":"7312f269839787064f040362c1cf4778","outcome":"ok","next":"deliver","exit_code":0,"timed_out":false,"stdout_bytes":9,"stderr_bytes":0,"truncated":false,"artifacts":[{"name":"loud.txt","file_id":"e8c69d31d8789a98be297ef546063690","bytes":22,"media_type":"text/plain","sha256":"9f6a411992bd1a0d1c738fea160997e7492aa1f99d7d4f5622ee71d25a2ba962"}],"rejected_artifacts":[],"displays":[],"verified_by":"none","security_events":[],"connections":[],"resource_usage":{"wall_ms":39,"cpu_ms":26,"peak_memory_bytes":3694592,"queued_ms":5},"isolation":{"mode":"namespaces","memory":"cgroup1","landlock_abi":11,"warm":false}}','35fb1d139946f4111954087e457e3fb167609aac2c88ff440aa7d4e0230ce4a0',1,'b06551edd7fbd433ee7f7db2b2e7673dde88ed2a0b0c6381ed9745e74e84f5f4');
INSERT INTO "runs" VALUES(2,'772a6cde37bb903626877771e293280d','default','','',391590169326434608,1703595665577,1703595665676,'code_error','print(''before''); raise ValueError(''an old mistake'')','{"language":"python","layout":"folders","code_sha256":"0d6af38f4ee3d313e82c1322aae2f9ddea71d175cbf8b6ec9dd665ac776cf5df","args":[],"env_names":["TOKEN"],"inputs":[],"limits":{"wall_ms":30000,"cpu_ms":30000,"memory_bytes":1073741824,"processes":128,"disk_bytes":268435456,"output_bytes":16777216,"excerpt_bytes":65536,"artifacts":100,"artifact_bytes":67108864},"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"allowed_modules":[],"working_dir":null,"network":{"allow":[]}}','{"run_id":"772a6cde37bb903626877771e293280d","outcome":"code_error","next":"repair","message":"The code raised ValueError on line 1: an old mistake","exit_code":1,"signal":null,"timed_out":false,"stdout_excerpt":"before\n","stderr_excerpt":"Traceback (most recent call last):\n  File \"/workspace/main.py\", line 1, in <module>\n    print(''before''); raise ValueError(''an old mistake'')\n                     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^\nValueError: an old mistake\n","stdout_bytes":7,"stderr_bytes":223,"truncated":false,"error":{"type":"ValueError","message":"an old mistake","line":1},"artifacts":[],"rejected_artifacts":[],"displays":[],"checks":[],"verified_by":"none","security_events":[],"connections":[],"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"resource_usage":{"wall_ms":72,"cpu_ms":32,"peak_memory_bytes":4411392,"queued_ms":26},"isolation":{"mode":"namespaces","memory":"cgroup1","landlock_abi":11,"warm":false}}','{"language":"python","layout":"folders","code_sha256":"0d6af38f4ee3d313e82c1322aae2f9ddea71d175cbf8b6ec9dd665ac776cf5df","env_names":["TOKEN"],"inputs":[],"limits":{"wall_ms":30000,"cpu_ms":30000,"memory_bytes":1073741824,"processes":128,"disk_bytes":268435456,"output_bytes":16777216,"excerpt_bytes":65536,"artifacts":100,"artifact_bytes":67108864},"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"allowed_modules":[],"working_dir":null,"network":{"allow":[]},"run_id":"772a6cde37bb903626877771e293280d","outcome":"code_error","next":"repair","exit_code":1,"timed_out":false,"stdout_bytes":7,"stderr_bytes":223,"truncated":false,"artifacts":[],"rejected_artifacts":[],"displays":[],"verified_by":"none","security_events":[],"connections":[],"resource_usage":{"wall_ms":72,"cpu_ms":32,"peak_memory_bytes":4411392,"queued_ms":26},"isolation":{"mode":"namespaces","memory":"cgroup1","landlock_abi":11,"warm":false}}','1443defdfe7dc2dba554cd1ea83a3e9a213bbd2696dcf01c9ff92c1804eb6c52',2,'49181c88872157225e3bccf5080e259bdb7d445c132915b776dc426847a49328');
INSERT INTO "runs" VALUES(3,'1603795c77ced52b1d9ad6908adee5a4','default','','',391590169326434608,1703595665678,1703595665701,'ok','echo "hello $1"','{"language":"shell","layout":"folders","code_sha256":"e82d36d8155a10869477cfd427f862febf6b8086ad575e54f9272158cf3486a5","args":["world"],"env_names":[],"inputs":[],"limits":{"wall_ms":30000,"cpu_ms":30000,"memory_bytes":1073741824,"processes":128,"disk_bytes":268435456,"output_bytes":16777216,"excerpt_bytes":65536,"artifacts":100,"artifact_bytes":67108864},"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"allowed_modules":[],"working_dir":null,"network":{"allow":[]}}','{"run_id":"1603795c77ced52b1d9ad6908adee5a4","outcome":"ok","next":"deliver","message":"The code ran.","exit_code":0,"signal":null,"timed_out":false,"stdout_excerpt":"hello world\n","stderr_excerpt":"","stdout_bytes":12,"stderr_bytes":0,"truncated":false,"error":null,"artifacts":[],"rejected_artifacts":[],"displays":[],"checks":[],"verified_by":"none","security_events":[],"connections":[],"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"resource_usage":{"wall_ms":2,"cpu_ms":2,"peak_memory_bytes":262144,"queued_ms":11},"isolation":{"mode":"namespaces","memory":"cgroup1","landlock_abi":11,"warm":false}}','{"language":"shell","layout":"folders","code_sha256":"e82d36d8155a10869477cfd427f862febf6b8086ad575e54f9272158cf3486a5","env_names":[],"inputs":[],"limits":{"wall_ms":30000,"cpu_ms":30000,"memory_bytes":1073741824,"processes":128,"disk_bytes":268435456,"output_bytes":16777216,"excerpt_bytes":65536,"artifacts":100,"artifact_bytes":67108864},"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"allowed_modules":[],"working_dir":null,"network":{"allow":[]},"run_id":"1603795c77ced52b1d9ad6908adee5a4","outcome":"ok","next":"deliver","exit_code":0,"timed_out":false,"stdout_bytes":12,"stderr_bytes":0,"truncated":false,"artifacts":[],"rejected_artifacts":[],"displays":[],"verified_by":"none","security_events":[],"connections":[],"resource_usage":{"wall_ms":2,"cpu_ms":2,"peak_memory_bytes":262144,"queued_ms":11},"isolation":{"mode":"namespaces","memory":"cgroup1","landlock_abi":11,"warm":false}}','e72c131dc10880cc27764f19ac640e8638fa617bd27d45d6ab417510213da8de',3,'c64f5f655ff646a1868becdb7d0c845e0f4b4e54f11f9ac25cdedee571bdd9dd');
INSERT INTO "runs" VALUES(4,'05682ad917c73513a393012baf1ee4c5','default','grace','',391590169326434608,1703595665706,1798901809744,'interrupted','echo waiting; sleep 600; echo released','{"language":"shell","layout":"folders","code_sha256":"defa4dceab0174903abd688f492c112ff67095fe511d7e1929eb0d0a560d4077","args":[],"env_names":[],"inputs":[],"limits":{"wall_ms":600000,"cpu_ms":600000,"memory_bytes":1073741824,"processes":128,"disk_bytes":268435456,"output_bytes":16777216,"excerpt_bytes":65536,"artifacts":100,"artifact_bytes":67108864},"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"allowed_modules":[],"working_dir":null,"network":{"allow":[]}}',NULL,'{"language":"shell","layout":"folders","code_sha256":"defa4dceab0174903abd688f492c112ff67095fe511d7e1929eb0d0a560d4077","env_names":[],"inputs":[],"limits":{"wall_ms":600000,"cpu_ms":600000,"memory_bytes":1073741824,"processes":128,"disk_bytes":268435456,"output_bytes":16777216,"excerpt_bytes":65536,"artifacts":100,"artifact_bytes":67108864},"environment":{"name":"default","digest":"87091118aceb387b0ebe9390f16e62ab32b001a3194b82fe2d831b32f1f9d1fd"},"allowed_modules":[],"working_dir":null,"network":{"allow":[]}}','49b1a9eb232a24b61c89a86eae8593ea722842ea9c9933d570712acd16f258aa',4,'63128c09a919cd28a837455595ec726f15bc9ec6a4bb270924041f615abe4de5');
CREATE TABLE storage (
    tenant TEXT PRIMARY KEY,
    bytes  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO "storage" VALUES('default',22);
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
, facts TEXT NOT NULL DEFAULT '{}') STRICT;
CREATE INDEX runs_unfinished ON runs (owner) WHERE outcome IS NULL;
CREATE INDEX tasks_unfinished ON tasks (owner) WHERE status IS NULL;
CREATE UNIQUE INDEX runs_in_chain ON runs (position) WHERE position IS NOT NULL;
CREATE INDEX runs_by_tenant ON runs (tenant, seq);
CREATE INDEX runs_by_outcome ON runs (tenant, outcome, seq) WHERE outcome IS NOT NULL;
CREATE INDEX runs_by_user ON runs (tenant, user, seq) WHERE user != '';
CREATE INDEX runs_by_both ON runs (tenant, user, outcome, seq) WHERE user != '';
CREATE INDEX runs_by_task ON runs (tenant, task_id, seq) WHERE task_id != '';
CREATE INDEX tasks_by_end ON tasks (finished_ms);
CREATE INDEX tasks_with_content ON tasks (finished_ms) WHERE document != '';
CREATE INDEX files_by_age ON files (created_ms);
CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
    INSERT INTO storage VALUES (new.tenant, new.bytes)
    ON CONFLICT (tenant) DO UPDATE SET bytes = bytes + new.bytes;
END;
CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
    UPDATE storage SET bytes = bytes - old.bytes WHERE tenant = old.tenant;
END;
COMMIT;
PRAGMA user_version = 3;
