-- AUTOINCREMENT: an id that someone wrote down never comes to mean something else.
CREATE TABLE projects (
	id         INTEGER PRIMARY KEY AUTOINCREMENT,
	name       TEXT NOT NULL UNIQUE,
	root_path  TEXT NOT NULL,
	exclude    TEXT NOT NULL DEFAULT '[]',
	created_at TEXT NOT NULL,
	last_scan  TEXT, -- JSON
	gap_notes  TEXT, -- JSON
	scanned_by TEXT NOT NULL DEFAULT '', -- another release reads every file again
	next_item  INTEGER NOT NULL DEFAULT 1
);

-- A source is a scanned file or an ingested map. A row for each of its items would take longer to store than to parse.
CREATE TABLE sources (
	id         INTEGER PRIMARY KEY,
	project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
	map_key    TEXT NOT NULL, -- the note that holds a map; empty for a scanned file
	path       TEXT NOT NULL,
	stamp      TEXT NOT NULL,
	first_item INTEGER NOT NULL,
	declared   INTEGER NOT NULL,
	actual     INTEGER NOT NULL,
	tests      INTEGER NOT NULL,
	UNIQUE (project_id, map_key, path)
);

-- Kept apart so that an unchanged rescan reads none of it.
CREATE TABLE source_contents (
	id   INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
	data BLOB NOT NULL -- an encoded scan.File, or the text of a map
);

-- What package gaps saved of the last comparison, so that making cards need not read all the sources again.
CREATE TABLE card_indexes (
	id   INTEGER PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
	data BLOB NOT NULL
);

CREATE TABLE findings (
	id         INTEGER PRIMARY KEY AUTOINCREMENT,
	project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
	key        TEXT NOT NULL,
	former_key TEXT NOT NULL DEFAULT '', -- the original Grove's, which work items may name
	state      TEXT NOT NULL, -- open, resolved, or unknown while a cap may hide it
	rank       INTEGER NOT NULL,
	kind       TEXT NOT NULL,
	subject    TEXT NOT NULL, -- the summary, less the words that depend on the verdict
	evidence   TEXT NOT NULL, -- JSON
	map_key    TEXT NOT NULL,
	created_at TEXT NOT NULL,
	same_as    INTEGER, -- for a second finding that an earlier format had about one sentence: the one that stays
	verdict    TEXT NOT NULL DEFAULT 'unchecked',
	judgement  TEXT, -- JSON: who gave the verdict, and why
	basis      TEXT, -- JSON: the digests of what the verdict was given on
	reopened   TEXT NOT NULL DEFAULT '',
	given_to   TEXT, -- JSON: the judge that has the card
	given_at   TEXT NOT NULL DEFAULT ''
);
CREATE INDEX findings_in_order ON findings (project_id, state, verdict, rank, kind);

CREATE TABLE knowledge (
	id         INTEGER PRIMARY KEY AUTOINCREMENT,
	project_id INTEGER REFERENCES projects ON DELETE CASCADE,
	scope      INTEGER AS (ifnull(project_id, 0)),
	key        TEXT NOT NULL,
	revision   INTEGER NOT NULL,
	title      TEXT NOT NULL,
	author     TEXT,
	created_at TEXT NOT NULL,
	body       TEXT NOT NULL,
	UNIQUE (key, scope, revision)
);
CREATE INDEX knowledge_scope ON knowledge (id, scope);

-- The terms of each note's latest revision.
CREATE VIRTUAL TABLE knowledge_search USING fts5(title, body, forms, content = '', contentless_delete = 1, tokenize = ascii);
CREATE TRIGGER knowledge_removed AFTER DELETE ON knowledge BEGIN
	DELETE FROM knowledge_search WHERE rowid = old.id;
END;

CREATE TABLE work_items (
	id         INTEGER PRIMARY KEY AUTOINCREMENT,
	project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
	status     TEXT NOT NULL,
	refs       TEXT NOT NULL DEFAULT '[]', -- JSON
	title      TEXT NOT NULL,
	issue_url  TEXT,
	author     TEXT,
	created_at TEXT NOT NULL,
	updated_at TEXT NOT NULL,
	plan       TEXT NOT NULL,
	notes      TEXT NOT NULL,
	revision   INTEGER NOT NULL DEFAULT 1,
	priority   INTEGER NOT NULL DEFAULT 0,
	holder     TEXT -- JSON: who has it in progress
);
CREATE INDEX work_of_project ON work_items (project_id);

CREATE TABLE work_waits (
	work_item_id INTEGER NOT NULL REFERENCES work_items ON DELETE CASCADE,
	waits_for    INTEGER NOT NULL REFERENCES work_items ON DELETE CASCADE,
	PRIMARY KEY (work_item_id, waits_for)
);

CREATE TABLE work_events (
	id           INTEGER PRIMARY KEY,
	work_item_id INTEGER NOT NULL REFERENCES work_items ON DELETE CASCADE,
	created_at   TEXT NOT NULL,
	author       TEXT,
	old_status   TEXT,
	new_status   TEXT,
	changed      TEXT, -- JSON: the names of the texts that were replaced
	note         TEXT NOT NULL,
	replaced     TEXT -- JSON: what those texts were
);
CREATE INDEX events_of_work ON work_events (work_item_id);
