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
func (d desk) halfWritten(dir string) {
	d.t.Helper()
	d.Until("half a file in "+dir, func() bool {
		entries, _ := os.ReadDir(d.Path(dir))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Size() > 0 && info.Size() < 5000 {
				return true
			}
		}
		return false
	})
}

// tree describes the project's paths by mode and contents.
func (d desk) tree() map[string]string {
	found := map[string]string{}
	d.Check(filepath.Walk(d.Project, func(path string, info os.FileInfo, err error) error {
		if err != nil {
			return err
		} else if info.Name() == ".git" {
			return filepath.SkipDir
		}
		contents, _ := os.ReadFile(path) // A folder has none.
		found[strings.TrimPrefix(path, d.Project)] = info.Mode().String() + " " + string(contents)
		return nil
	}))
	return found
}

func TestAKilledApplyCanBeFinishedOrUndone(t *testing.T) {
	const work = theAnswer + "; mkdir -m 700 large; seq 3000 > large/new; rm notes.txt; mkdir notes.txt; touch notes.txt/inner"
	for name, finish := range map[string]bool{"finished": true, "undone": false} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			before := d.tree()
			d.script(model.Shell(work))
			job := d.run("execute_task", args{"isolate": true})
			copied := d
			copied.World = d.In(job.Worktree)
			after := copied.tree()
			after[""] = before[""]

			doomed := seat(t, stalling(d.World), "doomed")
			doomed.Start("apply_task", args{"job_id": job.JobID})
			d.halfWritten("large")
			doomed.Kill()
			if finish {
				expect.Equal(t, "error", d.decide("apply_task", job.JobID).Error, "")
				expect.Equal(t, "the checkout", d.tree(), after)
			}
			expect.Equal(t, "error", d.decide("undo_task", job.JobID).Error, "")
			expect.Equal(t, "the checkout after undo", d.tree(), before)
		})
	}
}

func TestAKilledUndoCanBeFinished(t *testing.T) {
	d := newDesk(t)
	d.Run("sh", "-c", "mkdir -m 700 large; seq 3000 > large/untracked")
	before := d.tree()
	d.script(model.Shell(theAnswer + "; rm -r large notes.txt; touch made"))
	id := d.run("execute_task", nil).JobID

	doomed := stalling(d.World).Command(host.Product, "jobs", "undo", id)
	d.Check(doomed.Start())
	d.halfWritten("large")
	d.Check(doomed.Process.Kill())
	_ = doomed.Wait() // It says that it was killed.
	d.Run(host.Product, "jobs", "undo", id)
	expect.Equal(t, "the checkout", d.tree(), before)
}
