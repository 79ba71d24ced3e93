// Package top is the live dashboard. It only looks, until the person at it acts.
package top

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"agent-intercom/executor"
	"agent-intercom/intercom"
	"agent-intercom/intercom/inbox"
	"agent-intercom/intercom/tools"
)

// Keys is the help on keys.
const Keys = `  Tab, Shift-Tab     next, previous pane      Enter   the whole of the selection
  ↑ ↓ j k            move                     a       answer the question
  PgUp PgDn Home End                          s       send a message
  /                  filter every pane        d       the job's diff
  Esc                back, or end the filter  c       cancel the job
  q                  back, or quit            ?       this help`

const (
	keptMessages = 200
	framesPerSec = 20
)

// Run shows the dashboard until the user quits. What is sent from it comes from the desk's session.
func Run(ctx context.Context, desk tools.Desk, jobs *executor.Store) error {
	self, err := desk.Session.Self()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m := &model{actions: actions{ctx: ctx, desk: desk, jobs: jobs, self: self.ID}, name: self.Name}
	program := tea.NewProgram(m, tea.WithFPS(framesPerSec))
	// The pause makes a flood of mail cost one look for each frame.
	deliver := func(msg tea.Msg) {
		program.Send(msg)
		time.Sleep(time.Second / framesPerSec)
	}
	go func() { program.Send(broken{watchMail(ctx, desk.Session, deliver)}) }()
	go func() { program.Send(broken{jobs.Watch(ctx, func(list []executor.Job) { deliver(list) })}) }()
	_, err = program.Run()
	return errors.Join(err, m.failure)
}

func watchMail(ctx context.Context, session *intercom.Session, deliver func(tea.Msg)) error {
	store := session.Store()
	return store.Watcher().Until(ctx, func(next *inbox.Next) (bool, error) {
		next.On(store.Root().Changes())
		overview, err := session.Overview(keptMessages)
		if err == nil {
			deliver(overview)
		}
		return false, err
	})
}

// broken ends the dashboard, which must not go on showing what is no longer true.
type broken struct{ err error }
