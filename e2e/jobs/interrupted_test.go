package jobs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

// stalling is the world with a git that stops in the middle of the first large file that it is asked for.
func stalling(w *rig.World) *rig.World {
	git := strings.TrimSpace(w.Run("sh", "-c", "command -v git"))
	w.Write("~/stalling/git", `#!/bin/sh
case "$*" in
*cat-file*--buffer*) '`+git+`' "$@" | { dd bs=1 count=5000; while kill -0 $PPID; do sleep 0.05; done; } 2>/dev/null ;;
*) exec '`+git+`' "$@" ;;
esac
`)
	return w.With("PATH=" + w.Path("~/stalling") + ":" + w.Getenv("PATH"))
}

// halfWritten waits until the start of a large file, and no more, is in a folder.
func (c caller) halfWritten(dir string) {
	c.t.Helper()
	c.Until("half a file in "+dir, func() bool {
		entries, _ := os.ReadDir(c.Path(dir))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Size() > 0 && info.Size() < 5000 {
				return true
			}
		}
		return false
	})
}

// tree describes the project's paths by mode and contents.
func (c caller) tree() map[string]string {
	found := map[string]string{}
	c.Check(filepath.Walk(c.Project, func(path string, info os.FileInfo, err error) error {
		if err != nil {
			return err
		} else if info.Name() == ".git" {
			return filepath.SkipDir
		}
		contents, _ := os.ReadFile(path) // A folder has none.
		found[strings.TrimPrefix(path, c.Project)] = info.Mode().String() + " " + string(contents)
		return nil
	}))
	return found
}

func TestAKilledApplyCanBeFinishedOrUndone(t *testing.T) {
	const work = theAnswer + "; mkdir -m 700 large; seq 3000 > large/new; rm notes.txt; mkdir notes.txt; touch notes.txt/inner"
	for name, finish := range map[string]bool{"finished": true, "undone": false} {
		t.Run(name, func(t *testing.T) {
			c := newCaller(t)
			before := c.tree()
			c.script(model.Shell(work))
			job := c.run("execute_task", args{"isolate": true})
			copied := c
			copied.World = c.In(job.Worktree)
			after := copied.tree()
			after[""] = before[""]

			doomed := connect(t, stalling(c.World), "doomed")
			doomed.Start("apply_task", args{"job_id": job.JobID})
			c.halfWritten("large")
			doomed.Kill()
			if finish {
				expect.Equal(t, "error", c.decide("apply_task", job.JobID).Error, "")
				expect.Equal(t, "the checkout", c.tree(), after)
			}
			expect.Equal(t, "error", c.decide("undo_task", job.JobID).Error, "")
			expect.Equal(t, "the checkout after undo", c.tree(), before)
		})
	}
}

func TestAKilledUndoCanBeFinished(t *testing.T) {
	c := newCaller(t)
	c.Run("sh", "-c", "mkdir -m 700 large; seq 3000 > large/untracked")
	before := c.tree()
	c.script(model.Shell(theAnswer + "; rm -r large notes.txt; touch made"))
	id := c.run("execute_task", nil).JobID

	doomed := stalling(c.World).Command(host.Product, "jobs", "undo", id)
	c.Check(doomed.Start())
	c.halfWritten("large")
	c.Check(doomed.Process.Kill())
	_ = doomed.Wait() // It says that it was killed.
	c.Run(host.Product, "jobs", "undo", id)
	expect.Equal(t, "the checkout", c.tree(), before)
}
