package top

import (
	"slices"

	"agent-intercom/executor"
	"agent-intercom/intercom"
	"agent-intercom/intercom/tree"
)

// subject is what a row stands for. A job's open question is both a job and mail.
type subject struct {
	peer  *intercom.Peer
	job   *executor.Job
	mail  *intercom.Tracked
	claim *tree.Claim
}

func (s subject) asks() bool {
	return s.job != nil && s.job.State.Asking() || s.mail != nil && s.mail.Open
}

type row struct {
	subject
	key   string
	cells []string
	// whole is what the filter searches, since cells may be cut.
	whole string
}

type pane struct {
	title  string
	header []string
	rows   []row
	// chosen is the key of the selection, which stays put while rows come and go.
	// Empty means the first row or, if the pane follows, the last.
	chosen  string
	follows bool
	top     int
}

func (p *pane) at() int {
	if at := slices.IndexFunc(p.rows, func(r row) bool { return r.key == p.chosen }); at >= 0 {
		return at
	}
	if p.follows {
		return max(0, len(p.rows)-1)
	}
	return 0
}

func (p *pane) choose(at int) {
	p.chosen = ""
	if at < len(p.rows) && (!p.follows || at < len(p.rows)-1) {
		p.chosen = p.rows[at].key
	}
}

func (p *pane) selected() subject {
	if len(p.rows) == 0 {
		return subject{}
	}
	return p.rows[p.at()].subject
}
