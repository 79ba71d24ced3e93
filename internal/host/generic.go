package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"agent-intercom/internal/check"
)

// Generic is any MCP client that we know nothing about: it has no hooks, no set-up and no wake of its own.
type Generic struct{}

// Traits are those that are safe for any client. A monitor can be started for it by hand.
func (Generic) Traits() Traits {
	return Traits{Kind: Other, Title: "its host", ResultLimit: DefaultResultLimit, Routes: []Route{Monitor},
		ReadMail: `Call intercom_pending with {"mark_read":true}.`}
}

// Open gives the session an address that lasts as long as its server.
func (Generic) Open(_ context.Context, server Server) Session {
	identity := ServerIdentity(Other, server.Cwd)
	identity.Model = cmp.Or(server.Client, string(Other))
	return fixedSession(identity)
}

// Decode refuses every event.
func (Generic) Decode([]byte) (Event, error) { return Event{}, errors.ErrUnsupported }

// Encode says nothing.
func (Generic) Encode(Event, Decision) []byte { return nil }

// Parent finds no session.
func (Generic) Parent() (string, Process, error) {
	return "", Process{}, errors.New("this host's monitor needs a session id")
}

// Seen is true unless the server has found the session hidden.
func (Generic) Seen(native Native, _ Turn) bool { return native.Hidden == "" }

// Obstacle lets any route wake a session that is not hidden.
func (Generic) Obstacle(native Native, _ Turn, route Route) string {
	if route == "" {
		return "its host has no wake; it must call intercom_pending with wait_ms"
	}
	return native.Hidden
}

// Advice is empty.
func (Generic) Advice(Native, Turn, Route) Advice { return Advice{} }

// Program is empty, since there is nothing to install.
func (Generic) Program() check.Program { return check.Program{} }

// Install changes nothing.
func (Generic) Install() ([]Change, error) { return nil, nil }

// Remove changes nothing.
func (Generic) Remove() ([]Change, error) { return nil, nil }

// Check finds nothing.
func (Generic) Check(context.Context) []check.Finding { return nil }

type fixedSession Identity

func (s fixedSession) Look(Turn) Identity { return Identity(s) }
func (fixedSession) Waker() Waker         { return nil }

// ServerIdentity is the identity of a session of which only the server's own process and folder are known.
func ServerIdentity(kind Kind, cwd string) Identity {
	pid, sum := strconv.Itoa(os.Getpid()), sha256.Sum256([]byte(cwd))
	address := fmt.Sprintf("%s-%s-%x", kind, pid, sum[:4])
	return Identity{Seat: address, Address: address, Name: DefaultName(kind, cwd, pid),
		Native: Native{Cwd: cwd, Process: FindProcess(os.Getppid())}}
}

// DefaultName is the name of a session that has no title. The label tells the sessions of one folder apart.
func DefaultName(kind Kind, cwd, label string) string {
	return fmt.Sprintf("%s-%s-%s", kind, filepath.Base(cwd), label)
}
