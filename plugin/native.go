package plugin

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// native is a session as its host knows it. Its identity is the one that applies when nothing is configured.
type native struct {
	identity intercom.Identity
	owner    presence.Owner
	title    string
	// abandoned means that the session's window has moved on to another, as with /new.
	abandoned bool
	// refresh reads what the host may have changed. It is nil for a host that tells nothing.
	refresh func(seat presence.Seat)
}

func newNative(kind host.Kind, client string) *native {
	cwd, _ := os.Getwd() // A deleted folder does not stop mail.
	n := &native{
		identity: intercom.Identity{Host: kind, Cwd: cwd},
		owner:    presence.Owner{Host: kind, Cwd: cwd, Process: host.FindProcess(os.Getppid())}, // Launchers exec.
	}
	pid, sum := strconv.Itoa(os.Getpid()), sha256.Sum256([]byte(cwd))
	n.identity.ID = fmt.Sprintf("%s-%s-%x", kind, pid, sum[:4])
	label, model := pid, cmp.Or(client, string(kind))
	switch kind {
	case host.Grok:
		id, _ := token("GROK_SESSION_ID", 1, 120) // One that we could not use is as good as none.
		n.followGrok(id, pid)
		label, model = fmt.Sprintf("%.8s", cmp.Or(id, pid)), "grok-build"
	case host.Claude:
		n.followClaude()
		model = cmp.Or(firstSet("CLAUDE_MODEL"), "claude")
	}
	n.identity.Name = fmt.Sprintf("%s-%s-%s", kind, filepath.Base(cwd), label)
	n.identity.Model = cmp.Or(firstSet("CLAUDE_INTERCOM_MODEL"), model)
	n.identity.Seat = cmp.Or(n.identity.Seat, n.identity.ID)
	return n
}

func (n *native) followGrok(id, pid string) {
	session := host.GrokSession{Home: host.GrokHome(), ID: cmp.Or(id, pid)}
	n.identity.ID, n.identity.Seat = "grok-"+session.ID, presence.GrokSeat(session.ID)
	oneShot := host.OneShot(n.owner.Process)
	n.owner.Grok, n.owner.Headless, n.owner.NeverAsks = session, oneShot, host.GrokNeverAsks(n.owner.Cwd)
	var path string
	n.refresh = func(presence.Seat) {
		if path == "" {
			path = session.SummaryPath()
		}
		window, shown := session.Window()
		n.owner.Window = cmp.Or(window, n.owner.Window)
		n.abandoned = !shown && session.Succeeded(n.owner.Window)
		if summary, ok := session.ReadSummary(path); ok {
			n.title, n.owner.Prompted = summary.Title(), summary.Messages > 0
			n.owner.Headless = oneShot || summary.Kind == "headless" && n.owner.Window == host.Process{}
		}
	}
}

func (n *native) followClaude() {
	n.identity.Seat, n.owner.Headless = presence.ClaudeSeat(n.owner.Process), host.ClaudeHeadless()
	n.refresh = func(seat presence.Seat) {
		// The variable goes stale with /clear and /resume, which only the hooks hear of.
		conversation := cmp.Or(seat.Turn().Read().Session, firstSet("CLAUDE_CODE_SESSION_ID"))
		if conversation != "" {
			n.identity.ID = "claude-" + conversation
		}
		if session, ok := host.ReadClaudeSession(n.owner.Process); ok && session.ID == conversation {
			n.title = session.Title()
		}
	}
}
