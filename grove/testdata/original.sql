-- The original Grove's database, rebuilt from a description of its tables, with a few records of ours.
PRAGMA journal_mode = WAL;
-- Version 1
CREATE TABLE projects (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, root_path TEXT NOT NULL, created_at TEXT NOT NULL,
	last_scanned_at TEXT, last_scan TEXT);
CREATE TABLE blueprint_items (id INTEGER PRIMARY KEY, project_id INTEGER NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
	layer TEXT, title TEXT, body TEXT, source_path TEXT, source_line INTEGER, origin TEXT, origin_ref TEXT, extra TEXT);
CREATE TABLE findings (id INTEGER PRIMARY KEY, project_id INTEGER NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
	kind TEXT, summary TEXT, evidence TEXT, confidence TEXT, origin TEXT, origin_ref TEXT, created_at TEXT);
CREATE TABLE knowledge (id INTEGER PRIMARY KEY AUTOINCREMENT, project_id INTEGER REFERENCES projects (id),
	key TEXT, title TEXT, body TEXT, revision INTEGER, created_at TEXT);
CREATE UNIQUE INDEX knowledge_scope ON knowledge (ifnull(project_id, 0), key, revision);
CREATE VIRTUAL TABLE knowledge_fts USING fts5(title, body, content = knowledge, content_rowid = id, tokenize = 'porter unicode61');
CREATE TRIGGER knowledge_added AFTER INSERT ON knowledge BEGIN
	INSERT INTO knowledge_fts (rowid, title, body) VALUES (new.id, new.title, new.body);
END;
CREATE TRIGGER knowledge_removed AFTER DELETE ON knowledge BEGIN
	INSERT INTO knowledge_fts (knowledge_fts, rowid, title, body) VALUES ('delete', old.id, old.title, old.body);
END;
CREATE TABLE work_items (id INTEGER PRIMARY KEY, project_id INTEGER NOT NULL REFERENCES projects (id),
	title TEXT, issue_url TEXT, status TEXT, plan TEXT, notes TEXT, created_at TEXT, updated_at TEXT);

INSERT INTO projects VALUES (7, 'p', '/old/root', '2026-01-02T03:04:05Z', '2026-01-03T00:00:00Z', '{"files_seen": 4}');
INSERT INTO blueprint_items VALUES (1, 7, 'actual', 'add', '', 'calc.py', 1, 'scan', NULL, '{"kind": "function"}');
INSERT INTO blueprint_items VALUES (2, 7, 'declared', 'Greets a `user` by name.', '', 'README.md', 4, 'scan', NULL, '{"kind": "sentence"}');
INSERT INTO findings VALUES
	(7, 7, 'declared_untested', '', '{"item_ids": [2], "source_path": "README.md"}', 'heuristic', 'scan', NULL, ''),
	(8, 7, 'actual_undocumented', '', '{"item_ids": [1], "paths": ["zebra.py"]}', 'heuristic', 'scan', NULL, ''),
	(9, 7, 'map_untested', '', '{"knowledge_key": "map", "source_path": "/old/MAP.md", "text": "Cache eviction (untested)"}', 'heuristic', 'map', 'map', '');
INSERT INTO knowledge VALUES
	(11, 7, 'plan', 'Plan', 'egret', 1, '2026-01-04T00:00:00Z'),
	(12, 7, 'plan', 'Plan', 'Raise the retryBudget.', 2, '2026-01-05T00:00:00Z'),
	(13, NULL, 'house', 'House rules', 'egret', 1, '2026-01-06T00:00:00Z'),
	(14, 7, 'map', 'Map', '# Map' || char(10, 10) || 'Cache eviction (untested)', 1, '2026-01-07T00:00:00Z');
INSERT INTO work_items VALUES (21, 7, 'Mend it', 'https://example.com/1', 'review', 'see finding:1', 'half done', '2026-02-01T00:00:00Z', '2026-02-02T00:00:00Z');
-- Version 2
ALTER TABLE projects ADD findings_cap INTEGER;
ALTER TABLE knowledge ADD author TEXT;
ALTER TABLE work_items ADD author TEXT;
UPDATE knowledge SET author = 'ada';
UPDATE work_items SET author = 'ada';
-- Version 3
ALTER TABLE projects ADD exclude TEXT;
UPDATE projects SET exclude = '["vendor/"]';
-- Version 4
CREATE TABLE work_events (id INTEGER PRIMARY KEY, work_item_id INTEGER NOT NULL REFERENCES work_items (id),
	created_at TEXT, author TEXT, old_status TEXT, new_status TEXT, note TEXT);
INSERT INTO work_events VALUES (1, 21, '2026-02-02T00:00:00Z', 'ada', 'ready', 'review', 'ready for eyes');
-- Version 5
ALTER TABLE findings ADD key TEXT;
UPDATE findings SET key = 'abcdef00000' || id;
