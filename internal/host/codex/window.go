package codex

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"time"
)

// window is the terminal window that opened a thread.
//
// The daemon does not say whether a thread has a window, and keeps it for a minute after the window has left it. But each window
// gives its threads an MCP server, codex_tui, on a loopback port of its own. So the port names the window, and closes with it.
// A window shows the thread that it opened last.
type window struct {
	// address is empty for a thread of another kind of client, such as an editor.
	address string
	// closed is final, since another program may take the port.
	closed bool
	// movedOn means that the window has opened another thread since, as with /new or /resume.
	movedOn bool
}

// windowOf is the window that opened a thread.
func (c *client) windowOf(threadID string) window {
	address := strings.TrimPrefix(c.mcpServer(threadID, "codex_tui").HTTPOrigin, "http://")
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return window{}
	}
	return window{address: address}
}

// probe finds out whether the window has closed.
func (w *window) probe() {
	if w.address == "" || w.closed {
		return
	}
	conn, err := net.DialTimeout("tcp", w.address, time.Second)
	if err == nil {
		_ = conn.Close()
	}
	w.closed = errors.Is(err, syscall.ECONNREFUSED)
}

// hidden says why nobody can see the thread. It is empty if the window shows it.
func (w *window) hidden() string {
	switch {
	case w.address == "":
		return windowUnknown
	case w.closed || w.movedOn:
		return windowGone
	}
	return ""
}
