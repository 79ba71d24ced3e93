package window

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// readyPatience is long enough for a busy machine, and shorter than the time that the hosts give a shell command.
const readyPatience = 60 * time.Second

// dialogs are the screens at which a host waits for a person before it starts a session, by words that they show.
var dialogs = []struct{ words, waitsFor string }{
	{"trust this folder", "you to trust its folder"},
	{"trust the contents of this", "you to trust its folder"},
	{"Select login method", "you to log in"},
	{"Login with", "you to log in"},
	{"Approve in your browser", "you to log in"},
	{"Choose the text style", "you to finish Claude Code's first start"},
	{"use this API key?", "you to accept the API key"},
	{"Bypass Permissions mode", "you to accept a permission mode"},
	{"found in this project", "you to decide on the project's MCP servers"},
}

// WaitingError means that a detached window is open, but mail cannot wake its session yet.
type WaitingError struct {
	// For follows "waiting for".
	For    string
	Screen string
}

func (e *WaitingError) Error() string { return "the session is waiting for " + e.For }

// AwaitReady returns once missing, which says what the session still waits for, is empty. If the
// window shows a dialog, or that takes too long, the error is a *WaitingError and the window stays open.
func (d Detached) AwaitReady(ctx context.Context, missing func() string) error {
	server := tmux(d.dir)
	err := d.watchStart(ctx, server, missing)
	serverErr := server.closeWithProgram()
	if serverErr == nil && d.Process.Alive() {
		return err
	}
	lastWords := server.screen()
	server.close()
	return fmt.Errorf("%s ended before it had a session. Its window said:\n%s", d.Window.Host, lastWords)
}

func (d Detached) watchStart(ctx context.Context, server tmux, missing func() string) error {
	ctx, cancel := context.WithTimeout(ctx, readyPatience)
	defer cancel()
	for d.Process.Alive() {
		waitsFor := missing()
		if waitsFor == "" {
			return nil
		}
		screen := server.screen()
		for _, dialog := range dialogs {
			if strings.Contains(screen, dialog.words) {
				return &WaitingError{For: dialog.waitsFor, Screen: screen}
			}
		}
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return &WaitingError{For: waitsFor, Screen: screen}
		}
	}
	return nil
}
