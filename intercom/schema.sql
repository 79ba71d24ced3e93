-- Times are Unix milliseconds. Each partial index holds only what is outstanding, so that
-- sending and reading cost the same however much mail is stored.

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
	remote_id  TEXT NOT NULL DEFAULT '', -- its id on a broker, or its key on its machine
	pid        INTEGER NOT NULL DEFAULT 0,
	started_at INTEGER NOT NULL DEFAULT 0,
	active_at  INTEGER NOT NULL DEFAULT 0,
	joined     INTEGER NOT NULL DEFAULT 0, -- may be alive; only its lock says that it is
	unread     INTEGER NOT NULL DEFAULT 0,
	depth      INTEGER NOT NULL DEFAULT 0, -- the most hops of the mail it has read lately
	depth_at   INTEGER NOT NULL DEFAULT 0,
	role       TEXT NOT NULL DEFAULT 'agent',
	transport  TEXT NOT NULL DEFAULT '', -- empty for a local peer
	machine    TEXT NOT NULL DEFAULT '',
	reach      TEXT NOT NULL DEFAULT '', -- JSON, as the peer's machine last reported it
	chain      INTEGER NOT NULL DEFAULT 0,
	successor  INTEGER REFERENCES peers ON DELETE SET NULL -- who took over its name
) STRICT;
CREATE INDEX peers_name ON peers (name_fold);
CREATE INDEX peers_given ON peers (given_fold);
CREATE INDEX peers_joined ON peers (key) WHERE joined;
CREATE INDEX peers_remote ON peers (machine, remote_id) WHERE remote_id != '';
CREATE INDEX peers_box ON peers (box);
CREATE INDEX peers_successor ON peers (successor) WHERE successor IS NOT NULL;

CREATE TABLE former_ids (
	id   TEXT PRIMARY KEY,
	peer INTEGER NOT NULL REFERENCES peers ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX former_ids_peer ON former_ids (peer);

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
	text          TEXT NOT NULL,
	id            TEXT NOT NULL DEFAULT '', -- empty in mail from version 1, whose id follows from its time and position
	chain         INTEGER NOT NULL DEFAULT 0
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

-- Mail that a transport carries out, and mail that came from a broker. A message to a remote peer counts as unread
-- until its transport has finished with it.
CREATE TABLE deliveries (
	seq       INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
	remote_id TEXT NOT NULL,
	progress  TEXT NOT NULL,
	cause     TEXT NOT NULL,
	outbox    TEXT NOT NULL DEFAULT '' -- the machine that has yet to confirm it
) STRICT;
CREATE INDEX deliveries_remote ON deliveries (remote_id) WHERE remote_id != '';
CREATE INDEX deliveries_outbox ON deliveries (outbox) WHERE outbox != '';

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

-- Each message that another machine has sent. A row outlasts its message, so that a late repeat is recognised.
CREATE TABLE arrivals (
	id      TEXT PRIMARY KEY,
	machine TEXT NOT NULL,
	seq     INTEGER NOT NULL, -- 0 if it was refused
	cause   TEXT NOT NULL,    -- why it was refused
	at      INTEGER NOT NULL,
	report  INTEGER NOT NULL DEFAULT 0 -- it has been read, and its machine has yet to hear that
) STRICT, WITHOUT ROWID;
CREATE INDEX arrivals_report ON arrivals (machine) WHERE report;
CREATE INDEX arrivals_at ON arrivals (at);
CREATE TRIGGER report_reading AFTER UPDATE OF shown ON messages WHEN new.shown AND NOT old.shown BEGIN
	UPDATE arrivals SET report = 1 WHERE id = new.id;
END;

-- The machines that the running relay knows to be unreachable.
CREATE TABLE absent_machines (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- What the sender of an open ask or task was last told of its receiver.
CREATE TABLE stalls (
	seq     INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
	status  TEXT NOT NULL,
	told_at INTEGER NOT NULL
) STRICT;
