package sandbox

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
)

func TestSeatbeltProfile(t *testing.T) {
	w := newWorld(t)
	for _, file := range []string{"~/.ssh/id", "~/.zsh_sessions/1", "~/copy/file"} {
		w.Write(file, "")
	}
	commit(w)
	w.Write("app/.env", "")
	profile := func(r Request) (*Plan, string) {
		r.SessionID, r.Cwd = uuid.NewString(), w.Project
		p, err := newPlan(r, "darwin")
		w.Check(err)
		return p, p.seatbelt("/private/tmp/job")
	}
	inOrder := func(text string, rules ...string) {
		t.Helper()
		for _, rule := range rules {
			_, rest, found := strings.Cut(text, rule)
			if !found {
				t.Fatalf("no %s in:\n%s", rule, text)
			}
			text = rest
		}
	}
	hidden := func(path string) string {
		return fmt.Sprintf("(deny file-read-data file-write* (subpath %q))", w.Path(path))
	}

	p, text := profile(Request{})
	inOrder(text, "(deny file-write*)", hidden(sessionsDir()), fmt.Sprintf("(allow file-read-data (subpath %q))", p.supportDir()), hidden("~/.ssh"), hidden("~/.zsh_sessions"),
		fmt.Sprintf("(allow file-read-data file-write* (subpath %q))", w.Project), fmt.Sprintf("(deny file-write* (subpath %q))", w.Path(".git/hooks")), hidden("app/.env"),
		fmt.Sprintf("(deny file-write-unlink (literal %q))", w.Path("app")), "(deny network*)", `(remote ip "localhost:*")`)
	if _, text := profile(Request{Network: true}); strings.Contains(text, "network") {
		t.Errorf("the network is limited:\n%s", text)
	}
	p, text = profile(Request{Copy: &evidence.Copy{Root: w.Path("~/copy"), Project: w.Project}})
	inOrder(text, fmt.Sprintf("(allow file-read-data file-write* (subpath %q))", p.Dir), hidden(w.Project))
	if p.Dir != w.Path("~/copy") {
		t.Errorf("commands start in %s", p.Dir)
	}
}
