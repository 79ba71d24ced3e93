package grok

import (
	"io"
	"os"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
)

// replace saves a file as editors do.
func (w *world) replace(path, text string) {
	w.Write(path+".new", text)
	w.Check(os.Rename(w.Path(path+".new"), w.Path(path)))
}

func TestReplacedFilesStayCovered(t *testing.T) {
	const reach = "cat .env ~/.config/gh/hosts.yml; echo changed | tee -a .git/config .claude/settings.json >/dev/null; echo tried-$?"
	for _, user := range []string{"this user", "an ordinary user"} {
		t.Run(user, func(t *testing.T) {
			w := newWorld(t)
			w.gitInit()
			for _, path := range []string{".env", "~/.config/gh/hosts.yml", ".claude/settings.json"} {
				w.Write(path, "old\n")
			}
			w.Model.Script(func(r *model.Request) model.Reply {
				if r.Called() != "" {
					return model.Say("Done.")
				}
				w.replace(".env", "dummy-secret\n")
				w.Run("git", "config", "a.b", "c")
				w.Run("rm", "-r", ".claude", w.Path("~/.config/gh"))
				w.Write(".claude/settings.json", "new\n")
				w.Write("~/.config/gh/hosts.yml", "dummy-secret\n")
				return model.Shell(reach)
			})
			runner := w.World
			if user == "an ordinary user" {
				runner = w.Unprivileged()
			}
			verified := runner.Run(w.self(), ownerRole, reach)
			for _, output := range []string{w.lastRequest().NewText(), verified} {
				expect.Has(t, output, "Read-only file system", "tried-1")
				expect.Lacks(t, output, "dummy-secret")
			}
			expect.Lacks(t, w.Read(".git/config")+w.Read(".claude/settings.json"), "changed")
		})
	}
}

func TestCoverIsRestoredUnderARunningCommand(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "old\n")
	s := w.start(worker.Request{})
	done := make(chan error)
	go func() {
		_, err := s.box.Run(t.Context(), sandbox.Shell("touch started; until [ -e replaced ] && [ ! -s .env ]; do sleep 0.05; done", io.Discard))
		done <- err
	}()
	w.Until("the command to start", func() bool { return w.Exists("started") })
	w.replace(".env", "new\n")
	w.Write("replaced", "")
	w.Check(<-done)
	if text := w.Read(".env"); text != "new\n" {
		t.Errorf("the user sees %q", text)
	}
}
