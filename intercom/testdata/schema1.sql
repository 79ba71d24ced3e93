CREATE TABLE peers (
	key        INTEGER PRIMARY KEY,
	id         TEXT NOT NULL UNIQUE,
	box        TEXT NOT NULL,
	scope      TEXT NOT NULL DEFAULT '',
	name       TEXT NOT NULL DEFAULT '',
	name_fold  TEXT NOT NULL DEFAULT '',
	given_fold TEXT NOT NULL DEFAULT '', -- the name it joined with, which outlasts a title
	host       TEXT NOT NULL DEFAULT '',
	cwd        TEXT NOT NULL DEFAULT '',
	model      TEXT NOT NULL DEFAULT '',
	version    TEXT NOT NULL DEFAULT '',
	summary    TEXT NOT NULL DEFAULT '',
	seat       TEXT NOT NULL DEFAULT '',
	mirror     TEXT NOT NULL DEFAULT '',
	broker_id  TEXT NOT NULL DEFAULT '', -- of a peer on a broker
	pid        INTEGER NOT NULL DEFAULT 0,
	started_at INTEGER NOT NULL DEFAULT 0,
	active_at  INTEGER NOT NULL DEFAULT 0,
	joined     INTEGER NOT NULL DEFAULT 0, -- may be alive; only its lock says that it is
	unread     INTEGER NOT NULL DEFAULT 0,
	depth      INTEGER NOT NULL DEFAULT 0, -- the most hops of the mail it has read lately
	depth_at   INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX peers_name ON peers (name_fold);
CREATE INDEX peers_given ON peers (given_fold);
CREATE INDEX peers_joined ON peers (key) WHERE joined;
CREATE INDEX peers_foreign ON peers (key) WHERE broker_id != '';

CREATE TABLE former_ids (
	id   TEXT PRIMARY KEY,
	peer INTEGER NOT NULL REFERENCES peers ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE TABLE messages (
	seq           INTEGER PRIMARY KEY,
	sent_at       INTEGER NOT NULL,
	sender        INTEGER NOT NULL REFERENCES peers,
	recipient     INTEGER NOT NULL REFERENCES peers,
	kind          TEXT NOT NULL,
	status        TEXT NOT NULL,
	team          TEXT NOT NULL,
	reply_to      TEXT NOT NULL,
	thread        TEXT NOT NULL, -- the id of the thread's first message; empty in that one
	via           TEXT NOT NULL DEFAULT '', -- the @team or former id that it was addressed to
	hops          INTEGER NOT NULL,
	expects_reply INTEGER NOT NULL,
	quiet         INTEGER NOT NULL, -- wakes nobody
	open          INTEGER NOT NULL, -- an ask without an answer, or a task without a result
	shown         INTEGER NOT NULL DEFAULT 0,
	read_at       INTEGER NOT NULL DEFAULT 0,
	options       TEXT NOT NULL, -- JSON, as is the next
	attachments   TEXT NOT NULL,
	text          TEXT NOT NULL
) STRICT;
CREATE INDEX messages_received ON messages (recipient);
CREATE INDEX messages_sent ON messages (sender);
CREATE INDEX messages_thread ON messages (thread) WHERE thread != '';
CREATE INDEX messages_unread ON messages (recipient) WHERE read_at = 0;
CREATE INDEX messages_waking ON messages (recipient) WHERE NOT shown AND NOT quiet;
CREATE INDEX messages_owed ON messages (recipient, shown, quiet) WHERE open;
CREATE INDEX messages_awaited ON messages (sender) WHERE open;
CREATE TRIGGER count_arrival AFTER INSERT ON messages WHEN new.read_at = 0 BEGIN
	UPDATE peers SET unread = unread + 1 WHERE key = new.recipient;
END;
CREATE TRIGGER count_reading AFTER UPDATE OF read_at ON messages WHEN old.read_at = 0 AND new.read_at != 0 BEGIN
	UPDATE peers SET unread = unread - 1 WHERE key = new.recipient;
END;

CREATE TABLE crossings (
	seq       INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
	broker_id TEXT NOT NULL,
	progress  TEXT NOT NULL,
	cause     TEXT NOT NULL
) STRICT;
CREATE INDEX crossings_id ON crossings (broker_id);

-- Filled in batches, away from the sending path, as far as upkeep.indexed.
CREATE VIRTUAL TABLE search USING fts5 (parties, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
CREATE TABLE upkeep (indexed INTEGER NOT NULL, pruned_at INTEGER NOT NULL) STRICT;
INSERT INTO upkeep VALUES (0, 0);

CREATE TABLE teams (
	name    TEXT PRIMARY KEY,
	work    TEXT NOT NULL,
	manager INTEGER NOT NULL REFERENCES peers
) STRICT;
CREATE TABLE members (
	team TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
	peer INTEGER NOT NULL REFERENCES peers,
	UNIQUE (peer, team)
) STRICT;
CREATE INDEX members_team ON members (team);
