package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/sqlite"
)

func init() {
	scenario("scale/sessions", scaleSessions)
	scenario("scale/messages", scaleMessages)
}

// state is a state folder of its own, with two agents.
type state struct {
	*rig.World
	name       string
	alice, bob *agent
}

func (b *bench) state(name string) state {
	w := b.With("AGENT_INTERCOM_HOME=" + b.Path("~/"+name))
	return state{w, name, newAgent(w, "alice"), newAgent(w, "bob")}
}

// against times each thing that must not slow down, in an empty store and in a full one.
func (b *bench) against(empty, full state, more ...func(state) subject) {
	for _, feature := range append([]func(state) subject{
		func(s state) subject {
			return between("send", func() { s.alice.send("bob", smallText) }, func() { s.bob.drain() })
		},
		func(s state) subject { return wakes("wake", s.alice, nil) },
		func(s state) subject { return reads("pending", s.alice, s.bob) },
		func(s state) subject { return b.hook("hook", s.bob, smallText) },
	}, more...) {
		base, loaded := feature(empty), feature(full)
		base.name, loaded.name = base.name+", "+empty.name, loaded.name+", "+full.name
		b.compare(100, base, loaded)
	}
}

func calling(name, tool string, args model.Args) func(state) subject {
	return func(s state) subject { return timed(name, func() { s.bob.Call(tool, args, nil) }) }
}

func scaleSessions(b *bench) {
	empty, full := b.state("empty"), b.state("200 sessions")
	for i := range 198 {
		newAgent(full.World, fmt.Sprint("agent", i))
	}
	b.against(empty, full, calling("list, a page", "intercom_list", model.Args{}))
}

func scaleMessages(b *bench) {
	count := 1_000_000
	if *quick {
		count /= 10
	}
	empty, full := b.state("empty"), b.state(fmt.Sprint(count, " messages"))
	full.alice.send("bob", smallText+" needle")
	full.bob.drain()
	// Sending them would take a quarter of an hour, so the one that was sent is copied, with other words.
	db, err := sqlite.Connect(context.Background(), filepath.Join(full.Getenv("AGENT_INTERCOM_HOME"), "intercom.db"), sqlite.Schema{Version: 2})
	b.Check(err)
	const columns = "sent_at, sender, recipient, kind, status, team, reply_to, thread, hops, expects_reply, quiet, open, shown, read_at, options, attachments"
	for range count / 10_000 {
		b.Check(db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
			INSERT INTO messages (`+columns+`, text) SELECT `+columns+`, format('w%d w%d %s', random() % 5000, random() % 500000, ?) FROM n, messages WHERE seq = 1`, smallText))
	}
	b.Check(db.Close())
	full.Patience = 10 * time.Minute
	indexer := newAgent(full.World, "indexer")
	b.figure("indexing them all for search", timeOf(func() { indexer.Call("intercom_history", model.Args{"search": "needle"}, nil) }).Seconds(), "s")
	empty.alice.send("bob", smallText+" needle")
	b.against(empty, full,
		calling("list", "intercom_list", model.Args{}),
		calling("history, 20", "intercom_history", model.Args{}),
		calling("search, one match", "intercom_history", model.Args{"search": "needle"}),
		calling("search, first 20 of all", "intercom_history", model.Args{"search": "words"}))
}
