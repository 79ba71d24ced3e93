package executor

import (
	"os"

	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/faultlog"
)

// editsDir is the folder of a job in which the hooks of sessions keep what those write meanwhile.
const editsDir = "session-edits"

// RecordSessionEdits has the sessions' hooks note what they write below root until the job finishes,
// and returns the folder of those notes. Call it before the first snapshot.
func (p *Process) RecordSessionEdits(root string) (dir string, err error) {
	dir = p.store.path(p.id, editsDir)
	p.recording, err = tree.Open(presence.Root(p.store.state)).Record(root, dir)
	return dir, err
}

// stopRecording follows the last snapshot, which has taken from the notes all that it needs.
func (p *Process) stopRecording() {
	if p.recording == nil {
		return
	}
	const work = "ending a job's record of session edits"
	faultlog.Record(p.store.state, work, p.recording.Close())
	faultlog.Record(p.store.state, work, os.RemoveAll(p.store.path(p.id, editsDir)))
}
