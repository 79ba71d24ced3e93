-- From format 100 to 101: verdicts, and work items that have a holder. schema.sql explains the columns.
ALTER TABLE findings RENAME summary TO subject;
ALTER TABLE findings ADD same_as INTEGER;
ALTER TABLE findings ADD verdict TEXT NOT NULL DEFAULT 'unchecked';
ALTER TABLE findings ADD judgement TEXT;
ALTER TABLE findings ADD basis TEXT;
ALTER TABLE findings ADD reopened TEXT NOT NULL DEFAULT '';
ALTER TABLE findings ADD given_to TEXT;
ALTER TABLE findings ADD given_at TEXT NOT NULL DEFAULT '';
DROP INDEX findings_in_order;
CREATE INDEX findings_in_order ON findings (project_id, state, verdict, rank, kind);

UPDATE findings SET subject = iif(kind = 'actual_undocumented', evidence ->> '$.paths[0]', substr(subject, instr(subject, ': "') + 2))
	WHERE subject != '';
UPDATE findings SET verdict = 'untested' WHERE kind = 'map_untested';

CREATE TABLE card_indexes (
	id   INTEGER PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
	data BLOB NOT NULL
);

ALTER TABLE work_items ADD revision INTEGER NOT NULL DEFAULT 1;
ALTER TABLE work_items ADD priority INTEGER NOT NULL DEFAULT 0;
ALTER TABLE work_items ADD holder TEXT;

CREATE TABLE work_waits (
	work_item_id INTEGER NOT NULL REFERENCES work_items ON DELETE CASCADE,
	waits_for    INTEGER NOT NULL REFERENCES work_items ON DELETE CASCADE,
	PRIMARY KEY (work_item_id, waits_for)
);
