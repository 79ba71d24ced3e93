// Package top is the live dashboard. It changes nothing unless its user presses a key for that.
package top

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"agent-intercom/executor"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
)

// Keys is the help on keys.
const Keys = `  Tab, Shift-Tab     change the pane          Enter  open the selection
  ↑ ↓ j k            move                     a      answer the question
  PgUp PgDn Home End move further             s      send a message
  /                  filter every pane        d      show the job's diff
  Esc                back, or end the filter  c      cancel a job, task or claim
  q                  back, or quit            p, b   apply the job; to a branch
  ?                  show this help           u      undo the job`

const (
	keptMessages = 200
	framesPerSec = 20
	// refreshPause follows each refresh, so that a flood of mail costs little.
	refreshPause = 100 * time.Millisecond
)

// Run shows the dashboard until the user quits. What is sent from it comes from the session.
func Run(ctx context.Context, session *intercom.Session, jobs *executor.Store) error {
	self, err := session.Self()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m := &model{actions: actions{ctx: ctx, session: session, jobs: jobs, self: self.ID}, name: self.Name}
	program := tea.NewProgram(m, tea.WithFPS(framesPerSec))
	deliver := func(msg tea.Msg) {
		program.Send(msg)
		time.Sleep(refreshPause)
	}
	go func() { program.Send(broken{watchMail(ctx, session, deliver)}) }()
	go func() { program.Send(broken{jobs.Watch(ctx, func(list []executor.Job) { deliver(list) })}) }()
	_, err = program.Run()
	return errors.Join(err, m.failure)
}

func watchMail(ctx context.Context, session *intercom.Session, deliver func(tea.Msg)) error {
	store := session.Store()
	var overview intercom.Overview
	return store.Watcher().Until(ctx, func(next *presence.Next) (_ bool, err error) {
		next.On(store.Root().Changes())
		overview, err = session.Overview(keptMessages, overview)
		if err == nil {
			deliver(overview)
		}
		return false, err
	})
}

// broken ends the dashboard, which must not go on showing what is no longer true.
type broken struct{ err error }
