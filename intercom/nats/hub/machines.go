package hub

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/lock"
)

// machine is a linked machine.
type machine struct {
	register.Machine
	budget
	account *server.Account
	// connected is the lock that shows the machine as online, while it is.
	connected io.Closer
}

func accountName(machine string) string { return "machine-" + machine }

// refresh makes the hub's machines and mailboxes match the register. What a crash left half done, it finishes.
func (h *hub) refresh(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	known, err := h.folder.Read()
	if err != nil {
		return err
	}
	linked := map[string]register.Machine{}
	for _, entry := range known.Machines {
		if entry.Key != "" {
			linked[entry.Name] = entry
		}
	}
	for name, m := range h.machines {
		if linked[name].Invite != m.Invite {
			h.disconnect(h.connections(name))
			m.showOffline()
			delete(h.machines, name)
		}
	}
	if err := h.removeRevoked(ctx, linked); err != nil {
		return err
	}
	for name, entry := range linked {
		if h.machines[name] == nil {
			if err := h.add(ctx, entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *hub) add(ctx context.Context, entry register.Machine) error {
	mailbox := wire.MailboxConfig(entry.Name)
	mailbox.Description = entry.Invite
	if err := wire.EnsureStream(ctx, h.js, mailbox); err != nil {
		return err
	}
	account, err := h.accountOf(entry.Name)
	if err != nil {
		return err
	}
	h.machines[entry.Name] = &machine{Machine: entry, account: account, budget: newBudget()}
	return nil
}

// accountOf gives a machine an account of its own, which imports just the subjects that the machine may use.
// Permissions alone would not do: the server sends its reply to any subject that a request names, another machine's too.
func (h *hub) accountOf(machine string) (*server.Account, error) {
	account, isNew := h.server.LookupOrRegisterAccount(accountName(machine))
	if !isNew {
		return account, nil
	}
	allowed := wire.PermissionsOf(machine)
	for _, subject := range allowed.Publish {
		target := subject
		if slices.Contains(vettedSubjects(machine), subject) {
			target = vetPrefix + subject
		}
		if err := account.AddServiceImport(h.shared, subject, target); err != nil {
			return nil, err
		}
	}
	for _, subject := range allowed.Subscribe {
		if err := account.AddStreamImport(h.shared, subject, ""); err != nil {
			return nil, err
		}
	}
	return account, nil
}

// removeRevoked deletes what the hub keeps of each machine that is no longer linked, and tells the others.
func (h *hub) removeRevoked(ctx context.Context, linked map[string]register.Machine) error {
	var revoked, remaining []string
	streams := h.js.ListStreams(ctx)
	for stream := range streams.Info() {
		name, isMailbox := strings.CutPrefix(stream.Config.Name, wire.MailboxPrefix)
		switch {
		case !isMailbox:
		case stream.Config.Description == linked[name].Invite:
			remaining = append(remaining, name)
		default:
			revoked = append(revoked, name)
		}
	}
	if err := streams.Err(); err != nil {
		return err
	}
	for _, name := range revoked {
		if err := h.remove(ctx, name, remaining); err != nil {
			return err
		}
		h.log.Printf("%s is revoked", name)
	}
	return nil
}

// remove deletes the machine's mailbox last, so that the next refresh repeats a removal that was cut short.
func (h *hub) remove(ctx context.Context, machine string, others []string) error {
	for _, other := range others {
		mailbox, err := h.js.Stream(ctx, wire.Mailbox(other))
		if err != nil {
			return err
		}
		if err := mailbox.Purge(ctx, jetstream.WithPurgeSubject(wire.MailSubject(other, machine))); err != nil {
			return err
		}
	}
	if _, err := h.js.Publish(ctx, wire.RosterSubject(machine), nil); err != nil {
		return err
	}
	if err := h.js.DeleteConsumer(ctx, wire.Rosters, machine); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	return h.js.DeleteStream(ctx, wire.Mailbox(machine))
}

// notePresence shows whether a machine is online, after an advisory that says that this may have changed.
func (h *hub) notePresence(advisory *nats.Msg) {
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.machines[wire.LastToken(advisory.Subject)]
	if m == nil {
		return
	}
	_, err := h.js.PushConsumer(context.Background(), wire.Rosters, m.Name)
	switch online := err == nil; {
	case online && m.connected == nil:
		h.log.Printf("%s is online", m.Name)
		if m.connected, err = lock.Own(h.folder.Connected(m.Name)); err != nil {
			h.log.Printf("showing %s as online: %v", m.Name, err)
		}
	case !online && m.connected != nil:
		h.log.Printf("%s is offline", m.Name)
		m.showOffline()
	}
}

func (m *machine) showOffline() {
	if m.connected != nil {
		_ = m.connected.Close()
		m.connected = nil
	}
}
