package main

import (
	"fmt"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/host"
)

func init() { scenario("tree/hook", treeHook) }

// treeHook times the hooks of an edit among 200 sessions with 10,000 claims and 10,000 recent files.
// Half of the claims are globs that start at the project's top, so no prefix rules them out.
func treeHook(b *bench) {
	const each = 50
	sessions := 200
	if *quick {
		sessions /= 10
	}
	empty, full := b.state("empty"), b.state(fmt.Sprint(sessions*each, " claims"))
	root := presence.Root(full.Getenv("AGENT_INTERCOM_HOME"))
	for i := range sessions {
		session := b.treeSession(root, fmt.Sprint("agent", i))
		var paths []string
		var edits tree.Call
		for j := range each / 2 {
			paths = append(paths, fmt.Sprintf("src/part%d/file%d.go", i, j), fmt.Sprintf("**/generated_%d_%d_*.go", i, j))
		}
		for j := range each {
			edits.Writes = append(edits.Writes, b.Path(fmt.Sprintf("src/part%d/file%d.go", i, j)))
		}
		b.Check(session.Claim(b.Project, paths, smallText[:100]))
		b.Check(session.After(edits))
	}
	claims, err := tree.Open(root).Claims()
	b.Check(err)
	if len(claims) != sessions*each {
		b.Fatalf("only %d claims hold", len(claims))
	}
	for _, c := range []struct{ what, event, file string }{
		{"before an edit", "pre_tool_use", "src/free.go"},
		{"after an edit", "post_tool_use", "src/free.go"},
		{"before a claimed file", "pre_tool_use", fmt.Sprintf("src/part%d/file0.go", sessions-1)},
	} {
		hook := func(s state) subject {
			event := fmt.Sprintf(`{"hookEventName":%q,"sessionId":"bob","cwd":%q,"toolName":"write","toolUseId":"1","toolInput":{"file_path":%q}}`, c.event, b.Project, c.file)
			return b.in(s.World).process(c.what+", "+s.name, event, host.WakeProgram, "hook")
		}
		b.compare(300, b.spawnFloor(), hook(empty), hook(full))
	}
	claim := func(s state) subject {
		return subject{"a claim, " + s.name, func() time.Duration {
			defer s.bob.Call("intercom_claim", model.Args{"release": true}, nil)
			return timeOf(func() { s.bob.Call("intercom_claim", model.Args{"paths": []string{"docs/**/*.md"}}, nil) })
		}}
	}
	b.compare(30, claim(empty), claim(full))
}

// treeSession is a live session without a server. An edit's hook sees only another session's lock
// and files, and starting 200 servers would take most of the scenario's time.
func (b *bench) treeSession(root presence.Root, id string) tree.Session {
	box := root.Box(id)
	alive, err := box.Alive().Take()
	b.Check(err)
	b.Cleanup(func() { _ = alive.Close() })
	session := tree.Open(root).Session(box)
	b.Check(session.Join(tree.Identity{ID: id, Name: id}))
	return session
}
