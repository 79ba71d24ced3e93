-- Takes a database of version 1 to version 2. schema.sql describes the result.

ALTER TABLE peers ADD COLUMN role      TEXT NOT NULL DEFAULT 'agent';
ALTER TABLE peers ADD COLUMN transport TEXT NOT NULL DEFAULT '';
ALTER TABLE peers ADD COLUMN machine   TEXT NOT NULL DEFAULT '';
ALTER TABLE peers ADD COLUMN reach     TEXT NOT NULL DEFAULT '';
ALTER TABLE peers ADD COLUMN chain     INTEGER NOT NULL DEFAULT 0;
ALTER TABLE peers ADD COLUMN successor INTEGER REFERENCES peers ON DELETE SET NULL;
ALTER TABLE peers RENAME COLUMN broker_id TO remote_id;
UPDATE peers SET role = host, host = '' WHERE host IN ('shell', 'job');
UPDATE peers SET transport = host, host = '' WHERE host = 'broker';
DROP INDEX peers_foreign;
CREATE INDEX peers_remote ON peers (machine, remote_id) WHERE remote_id != '';
CREATE INDEX peers_box ON peers (box);
CREATE INDEX peers_successor ON peers (successor) WHERE successor IS NOT NULL;
CREATE INDEX former_ids_peer ON former_ids (peer);

ALTER TABLE messages ADD COLUMN id    TEXT NOT NULL DEFAULT '';
ALTER TABLE messages ADD COLUMN chain INTEGER NOT NULL DEFAULT 0;

ALTER TABLE crossings RENAME TO deliveries;
ALTER TABLE deliveries RENAME COLUMN broker_id TO remote_id;
ALTER TABLE deliveries ADD COLUMN outbox TEXT NOT NULL DEFAULT '';
DROP INDEX crossings_id;
CREATE INDEX deliveries_remote ON deliveries (remote_id) WHERE remote_id != '';
CREATE INDEX deliveries_outbox ON deliveries (outbox) WHERE outbox != '';

CREATE TABLE arrivals (
	id      TEXT PRIMARY KEY,
	machine TEXT NOT NULL,
	seq     INTEGER NOT NULL,
	cause   TEXT NOT NULL,
	at      INTEGER NOT NULL,
	report  INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
CREATE INDEX arrivals_report ON arrivals (machine) WHERE report;
CREATE INDEX arrivals_at ON arrivals (at);
CREATE TRIGGER report_reading AFTER UPDATE OF shown ON messages WHEN new.shown AND NOT old.shown BEGIN
	UPDATE arrivals SET report = 1 WHERE id = new.id;
END;

CREATE TABLE absent_machines (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE stalls (
	seq     INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
	status  TEXT NOT NULL,
	told_at INTEGER NOT NULL
) STRICT;
