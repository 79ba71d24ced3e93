package plugin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

// handOverTime is how long a window's new session waits for the one before it to let go of the window's name.
const handOverTime = 10 * time.Second

// naming is what a member knows of the names that its session could have.
type naming struct {
	// fromParent means that the configured id and name were chosen for a session that started this one.
	fromParent bool
	// sibling is the seat of the session in the same host process that has the configured id in our place.
	sibling presence.Seat
	// shownAt is when the window began to show this session, and predecessor the seat of the one that it showed before.
	shownAt     int64
	predecessor presence.Seat
	// handed is the name that came with the window.
	handed string
	// published is the name that the peer has now, and inherited the latest under which it has taken over from others.
	published, inherited string
}

// identity is who the session should join as now. What was configured is for the session that a window shows.
func (m *member) identity() intercom.Identity {
	who := intercom.Identity{ID: m.who.Address, Name: m.who.Name, Scope: m.settings.Scope, Host: m.host.Traits().Kind,
		Cwd: m.who.Cwd, Model: cmp.Or(m.settings.Model, m.who.Model), Seat: m.who.Seat}
	if m.ownsSettings() && !m.who.Abandoned {
		who.ID, who.Name, who.Mirror = cmp.Or(m.settings.ID, who.ID), cmp.Or(m.settings.Name, who.Name), m.settings.Mirror
	}
	return who
}

func (m *member) ownsSettings() bool { return m.sibling == "" && !m.fromParent }

// givenName is the name that the user chose for the session or its window, if any.
func (m *member) givenName() string {
	switch {
	case m.who.Renamed:
		return m.who.Title
	case m.handed == "" && m.ownsSettings():
		return m.settings.Name
	}
	return m.handed
}

// followName gives the peer the name that it should have, and with a name that the user chose, what its last holder left.
func (m *member) followName() {
	m.followWindow()
	name := cmp.Or(m.handed, m.who.Title)
	switch {
	case m.who.Abandoned && (m.who.Renamed || m.handed != "") && (!m.who.Closed || m.hasNamesake()): // The name has gone to another.
		name = m.who.Name
	case m.who.Renamed:
		name = m.who.Title
	}
	if name != "" && name != m.published && m.succeeded("renaming a session", m.session.Rename(name)) {
		m.published = name
	}
	given := m.givenName()
	if given != "" && given != m.inherited && !m.who.Abandoned && m.succeeded("inheriting a name's mail", m.session.Inherit(given)) {
		m.inherited = given
	}
}

// hasNamesake reports whether the user has given this session's name to another that is in use.
func (m *member) hasNamesake() bool {
	return slices.ContainsFunc(m.root.Seats(), func(seat presence.Seat) bool {
		other := seat.Owner().Read()
		return seat != m.seat && !other.Abandoned && strings.EqualFold(other.GivenName, m.givenName()) && other.Box.Alive().Held()
	})
}

// followWindow takes the name and the open work of the session that the window showed before, as after /new.
func (m *member) followWindow() {
	stored := m.seat.Owner().Read()
	// A name that came with a window is in none of the host's files, so a restarted or resumed session finds it here.
	if m.handed == "" && !m.who.Renamed && !stored.Abandoned && stored.ConfiguredName == m.settings.Name && stored.Peer == m.joinedAs.ID {
		m.takeName(stored.GivenName)
	}
	switch {
	case m.who.Abandoned && !stored.Abandoned: // Its claims would stop the window's next session.
		_, err := m.session.Release("", nil)
		m.succeeded("releasing a session's claims", err)
		m.predecessor = ""
	case !m.who.HasWindow() || m.who.Abandoned:
		m.predecessor = ""
	case stored.Abandoned: // The window has come back to this session.
		m.shownAt, m.predecessor, m.handed = time.Now().UnixMilli(), m.lastInWindow(), ""
	case !stored.SameWindow(m.who.Native):
		m.shownAt, m.predecessor = time.Now().UnixMilli(), m.lastInWindow()
	case m.shownAt == 0: // The host has restarted this server.
		m.shownAt = stored.ShownAt
	}
	if m.predecessor == "" {
		return
	}
	before := m.predecessor.Owner().Read()
	if !before.Abandoned && before.Box.Alive().Held() {
		if time.Since(time.UnixMilli(m.shownAt)) > handOverTime { // The window shows both.
			m.predecessor = ""
		}
		return
	}
	m.predecessor = ""
	hasOwnName := m.who.Renamed && m.who.Title != before.GivenName
	if before.GivenName != "" && !hasOwnName {
		m.takeName(before.GivenName)
		m.succeeded("taking over a window's mail", m.session.Succeed(before.Peer))
	}
}

// takeName needs no note of the configured name, which every session of the window has.
func (m *member) takeName(name string) {
	if name != m.settings.Name {
		m.handed = name
	}
}

// lastInWindow is the seat of the latest other session that our window has shown, or "".
func (m *member) lastInWindow() (last presence.Seat) {
	var latest int64
	for _, seat := range m.root.Seats() {
		other := seat.Owner().Read()
		if seat != m.seat && other.SameWindow(m.who.Native) && other.ShownAt > latest {
			last, latest = seat, other.ShownAt
		}
	}
	return last
}

// startedByNamesake reports whether our host was started from inside a live session that has the same configured id and name.
// Then the variables were only inherited.
func (m *member) startedByNamesake() bool {
	if m.settings.ID == "" && m.settings.Name == "" {
		return false
	}
	// A command that was put in the background or in tmux has lost its ancestors, but not this variable.
	fromAgentsShell := slices.ContainsFunc(hosts.All(), func(h host.Host) bool {
		variable := h.Traits().ShellVariable
		return variable != "" && m.who.Process.Getenv(variable) != ""
	})
	lineage := slices.Collect(host.Lineage(m.who.Process.PID))
	return slices.ContainsFunc(m.root.Seats(), func(seat presence.Seat) bool {
		other := seat.Owner().Read()
		namesake := other.ConfiguredID == m.settings.ID && other.ConfiguredName == m.settings.Name && other.Process != m.who.Process
		older := other.Process.Started <= m.who.Process.Started
		return namesake && (fromAgentsShell && older || slices.Contains(lineage, other.Process)) && other.Process.Alive()
	})
}

// isSibling reports whether seat is that of another session in the same host process: of another window under one
// leader or daemon, or of this window before /new. Those have the same variables without anybody having chosen that.
func (m *member) isSibling(seat presence.Seat) bool {
	other := seat.Owner().Read()
	holdsSeveral := m.who.Shared || other.Window == other.Process
	return holdsSeveral && seat != m.seat && other.Process == m.who.Process
}

// succeedsSibling reports whether this session has replaced its sibling in a window, and that one has let the id go.
func (m *member) succeedsSibling() bool {
	other := m.sibling.Owner().Read()
	return other.SameWindow(m.who.Native) && other.Peer != m.settings.ID
}

// succeeded logs the error of work that has no caller.
func (m *member) succeeded(work string, err error) bool {
	faultlog.Record(string(m.root), work, err)
	return err == nil
}
