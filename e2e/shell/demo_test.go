package shell

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"agent-intercom/e2e/rig"
	"agent-intercom/internal/expect"
)

func TestTheDemoRunsTheWholeJobAndLeavesTheHomeAlone(t *testing.T) {
	p := newPerson(t)
	p.Patience = 8 * time.Minute // It builds.
	// The hosts are lent, since there is no network to fetch them from. So are the programs, which other tests link too.
	fetched, cache := filepath.Dir(filepath.Dir(p.Command("grok").Path)), p.In("~/.cache/agent-intercom-dev").Project
	for _, name := range []string{"bin", "programs", "grok.version", "claude.version"} {
		p.Check(os.Symlink(filepath.Join(fetched, name), filepath.Join(cache, name)))
	}
	own := func() string {
		return p.Run("sh", "-c", `cd && find . \( -name .cache -o -name .config \) -prune -o -type f -exec cksum {} + | sort`)
	}
	before := own()
	demo := filepath.Join(rig.Repo(), "scripts", "demo")
	expect.InOrder(t, p.WithGoCaches().Run(demo),
		"Fetching", "Building", "WORDS ARE SCRIPTED", "FAIL: got 'hello, world!'", "→ Claude  needs_advisor", "Claude → job-", "→ Claude  completed",
		"completed after 2 attempts; ./test.sh passed", "+echo", "now says PASS")
	top := p.WithGoCaches().SizedTerminal(80, 24, "sh", "-c", `"$0" --top; echo "status $?"; read wait`, demo)
	expect.InOrder(t, p.look(top, "completed job-"), "Claude", "monitor", "needs_advisor The test", "reply Spell")
	top.Press("q")
	top.See("status 0")
	expect.Equal(t, "the user's files", own(), before)
	expect.Equal(t, "requests to the user's own model", len(p.Model.Log()), 0)
}
