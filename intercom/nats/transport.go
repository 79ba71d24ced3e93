package nats

import (
	"context"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/lock"
)

// Name is the transport's name, which is shown as the origin of mail from another machine.
const Name = "nats"

// Transport carries mail to other machines. Sessions only store it, and keep the relay running.
type Transport struct{}

var _ intercom.MachineTransport = Transport{}

// Traits says that another machine takes all that a local peer does.
func (Transport) Traits() intercom.Traits {
	return intercom.Traits{Name: Name, Tasks: true, Teams: true}
}

// Machine is the name under which this machine is linked.
func (Transport) Machine(root presence.Root) string {
	link, _ := In(string(root)).Read() // Without a link there is no name.
	return link.Machine
}

// CatchUp waits until the relay has fetched what waited for this machine.
func (Transport) CatchUp(ctx context.Context, root presence.Root) error {
	return In(string(root)).catchUp(ctx)
}

// Connect starts the relay and keeps it running, if the machine is linked.
func (Transport) Connect(session *intercom.Session) intercom.Link {
	link := &sessionLink{store: session.Store(), folder: In(string(session.Store().Root())), closed: make(chan struct{})}
	if link.folder.Linked() {
		link.Look()
		go link.keepRelay()
	}
	return link
}

type sessionLink struct {
	store  *intercom.Store
	folder Folder
	closed chan struct{}
}

// keepRelay tells the relay that it is needed, and starts it again if it is killed. Only servers call Look by themselves,
// but a job, `top` and a command that waits need the relay too.
func (l *sessionLink) keepRelay() {
	if user, err := lock.Try(l.folder.UsersLock(), lock.Shared); err == nil { // Otherwise the relay may end, and is started again.
		defer user.Close()
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			l.Look()
		case <-l.closed:
			return
		}
	}
}

func (l *sessionLink) Check(intercom.Message) error {
	if !l.folder.Linked() {
		return ErrNotLinked
	}
	return nil
}

func (l *sessionLink) Wake() { l.Look() }

// Look starts the relay again if it was killed, or if the machine has been linked since the session began.
func (l *sessionLink) Look() { l.store.LogFault("starting the relay", l.folder.StartRelay()) }

func (l *sessionLink) State() string {
	link, err := l.folder.Read()
	if err != nil {
		return ""
	}
	state := l.folder.RelayState().Read()
	switch {
	case state.Connected && lock.Held(l.folder.RelayLock()):
		return "connected as machine " + link.Machine
	case state.Error != "":
		return "not connected, so mail for other machines waits: " + state.Error
	}
	return "connecting as machine " + link.Machine
}

func (l *sessionLink) Close() { close(l.closed) }
