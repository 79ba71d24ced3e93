package intercom

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

const (
	defaultMaxHops = 50
	// chainPerHop is how many times longer than the hop limit a conversation may be if it keeps finishing work.
	chainPerHop = 20
	// After this much silence a peer's hops start again, and so does a chain that has been stopped.
	quietSpell = 10 * time.Minute
)

// depth measures a conversation since a person last typed in it. Mail past either limit wakes nobody, which ends a loop.
type depth struct {
	// hops counts the messages since an ask was answered or a task ended. It is zero in the message that does so.
	hops int
	// chain counts them all, because a loop can also consist of asks and their answers.
	chain int
}

func configuredMaxHops() (int, error) {
	const variable = "AGENT_INTERCOM_MAX_HOPS"
	text := os.Getenv(variable)
	if text == "" {
		return defaultMaxHops, nil
	}
	hops, err := strconv.Atoi(text)
	if err != nil || hops < 1 {
		return 0, fmt.Errorf("%s must be a whole number from 1, not %q", variable, text)
	}
	return min(hops, maxDepth/chainPerHop), nil
}

// maxDepth is beyond any real conversation, and keeps the arithmetic on counts from overflowing.
const maxDepth = 1 << 30

// limitPassed returns the limit that a message is past, or zero.
func (s *Store) limitPassed(m Message) int {
	switch maxChain := s.maxHops * chainPerHop; {
	case m.Hops > s.maxHops:
		return s.maxHops
	case m.Chain > maxChain:
		return maxChain
	}
	return 0
}

// depthOf is the depth of the mail that a peer has read lately.
func (t *tx) depthOf(p Peer) depth {
	if p.depth == (depth{}) || p.Role == Shell || p.typedAt(t.now) > p.depthAt {
		return depth{}
	}
	silence := (time.Duration(t.now-p.depthAt) * time.Millisecond).Abs()
	switch {
	case silence < quietSpell:
		return p.depth
	case p.depth.chain > t.store.maxHops*chainPerHop:
		return depth{}
	}
	return depth{chain: p.depth.chain} // Otherwise a loop of long turns would never meet a limit.
}

// stamp gives a new message its depth. finished is the ask or task that it answers or ends, or nil.
func (t *tx) stamp(m *Message, sender, recipient Peer, finished *Message) error {
	own := t.depthOf(sender)
	if finished != nil {
		m.Hops, m.Chain = 0, finished.Chain+1
		if sender.Role == Shell || sender.typedAt(t.now) > finished.SentAt {
			m.Chain = 1
		}
		return t.setDepth(sender.key, depth{chain: own.chain})
	}
	if sender.Role == Job { // A job is started by a call and not by mail, so it continues its caller's chain.
		own.chain = max(own.chain, t.depthOf(recipient).chain)
	}
	if sender.Role == Shell {
		own = t.depthBehindShell(recipient)
	}
	m.Hops, m.Chain = own.hops+1, own.chain+1
	if m.Chain > t.store.maxHops*chainPerHop { // Stored, so that depthOf knows that the chain has been stopped.
		return t.setDepth(sender.key, depth{own.hops, m.Chain})
	}
	return nil
}

// depthBehindShell is the depth of the agent whose shell runs this command, if one does. Without it, agents could wake
// each other or themselves for ever by commands. The search for that agent is skipped unless the recipient is in a conversation.
func (t *tx) depthBehindShell(recipient Peer) depth {
	if t.depthOf(recipient) == (depth{}) {
		return depth{}
	}
	owner, found := t.store.root.Enclosing()
	if !found { // The command may have left its session's process tree.
		owner, found = t.store.root.InEnvironment()
	}
	// A script that starts a session and then writes to it is no party to a loop.
	if !found || owner.Box == recipient.box && !owner.RunsThisCommand() {
		return depth{}
	}
	agent, err := t.peerByID(owner.Peer)
	if err != nil {
		return depth{}
	}
	return t.depthOf(agent)
}

// deepen makes a peer's next message deeper than the ones that it has just read.
func (t *tx) deepen(reader int64, read []Message) error {
	if len(read) == 0 {
		return nil
	}
	peer, err := t.peer(reader)
	if err != nil {
		return err
	}
	d, typedAt := t.depthOf(peer), peer.typedAt(t.now)
	for _, m := range read {
		switch {
		case m.SentAt < typedAt: // Or else a person could never take up a conversation that has been stopped.
		case m.Open && m.Chain == 1: // A person has just given new work.
			d = depth{1, 1}
		case m.Hops == 0:
			d = depth{0, max(d.chain, m.Chain)}
		default:
			d = depth{max(d.hops, m.Hops), max(d.chain, m.Chain)}
		}
	}
	return t.setDepth(reader, d)
}

func (t *tx) setDepth(peer int64, d depth) error {
	return t.Exec("UPDATE peers SET depth = ?1, chain = ?2, depth_at = ?3, active_at = ?3 WHERE key = ?4", d.hops, d.chain, t.now, peer)
}

// typedAt is when a person last typed in the peer's session, or zero. A time in the future is from a clock that
// has since been set back, and counts as none.
func (p *Peer) typedAt(now int64) int64 {
	if p.seat == "" {
		return 0
	}
	if at := p.seat.Turn().Read().TypedAt; at <= now {
		return at
	}
	return 0
}
