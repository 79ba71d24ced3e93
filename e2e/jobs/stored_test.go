package jobs

import (
	"encoding/json"
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

var newStore = flag.String("make-store", "", "first make the store with this `number`")

// atSamplePath runs agent-intercom with the world mounted at /srv, since records hold absolute paths.
func atSamplePath(w *rig.World, args ...string) rig.Outcome {
	w = w.With("HOME=/srv/home", "TMPDIR=/srv/tmp", "WORLD_HOME="+w.Home) // By the last, the rig still knows its processes.
	return w.Try("", "bwrap",
		append([]string{"--dev-bind", "/", "/", "--bind", w.Root, "/srv", "--chdir", "/srv/home/project", host.Product}, args...)...)
}

func makeStore(t *testing.T, archive string) {
	t.Helper()
	w := rig.New(t).With("MCP_GROK_ADVISOR_TIMEOUT_SEC=1")
	w.Run("sh", "-ec", `git init -q --template=; echo 0 >answer.txt; echo committed >notes.txt; seq 20 >list.txt
		git add -A; git commit -qm start; printf 'uncommitted\r\n' >notes.txt; printf 'untracked\0' >draft`)
	run := func(status int, args []string, replies ...model.Reply) {
		w.Model.Script(model.Steps(replies...))
		if out := atSamplePath(w, append([]string{"run"}, args...)...); out.Status != status {
			t.Fatalf("%q: %+v", args, out)
		}
		caller{World: w, t: t}.awaitNoJobProcess()
	}
	run(0, []string{"--review", "Review."}, model.Say("Nothing is wrong."))
	run(0, []string{"--isolate", "Extend the list."}, model.Shell("echo 21 >>list.txt; echo 規則 >'é x.md'"), done)
	run(3, []string{"Choose a store."}, model.Shell("echo begun >store.txt"), ask("Which store?", "SQLite", "files"))
	run(1, []string{"--protect", "notes.txt", "Tidy up."}, model.Shell("git checkout -q notes.txt; rm draft"), done)
	run(0, []string{"--verify", "touch verified; grep -x 42 answer.txt", "Find the answer."},
		model.Shell("echo 41 >answer.txt"), done, model.Shell(theAnswer+"; git commit -qm 'Find the answer' answer.txt"), model.Say("Found."))
	const state = ".local/state/" + host.Product
	w.Run("tar", "-czf", archive, "--numeric-owner", "-C", w.Home, "project", state+"/jobs", state+"/evidence", ".local/share/"+host.Product+"-worktrees")
	expect.Lacks(t, w.Run("tar", "-xzOf", archive), filepath.Dir(w.Root), filepath.Dir(rig.Program("")), rig.Repo())
}

// Records that the programs of their day made can still be shown, applied and undone.
func TestStoredJobsOpenWhole(t *testing.T) {
	t.Parallel()
	stores := filepath.Join(rig.Repo(), "e2e/jobs/testdata/stores")
	if *newStore != "" {
		makeStore(t, filepath.Join(stores, *newStore+".tar.gz"))
	}
	archives, _ := filepath.Glob(stores + "/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("no store in", stores)
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) { openStore(t, archive) })
	}
}

func openStore(t *testing.T, archive string) {
	t.Helper()
	w := rig.New(t)
	w.Run("tar", "-xzpf", archive, "--no-same-owner", "-C", w.Home)
	jobs := func(args ...string) string {
		t.Helper()
		out := atSamplePath(w, append([]string{"jobs"}, args...)...)
		if out.Status != 0 {
			t.Fatalf("%q: %+v", args, out)
		}
		return out.Stdout
	}
	var list []executor.Job
	w.Check(json.Unmarshal([]byte(jobs("--json")), &list))
	var states []string
	for _, job := range list {
		states = append(states, strings.TrimSpace(job.Prompt+" "+string(job.State)+" "+string(job.ChangeState)))
	}
	expect.Equal(t, "jobs", states, []string{
		"Find the answer. completed", "Tidy up. failed", "Choose a store. parked", "Extend the list. completed unapplied", "Review. completed",
	})
	fixed, failed, parked, isolated, review := list[0].ID, list[1].ID, list[2].ID, list[3].ID, list[4].ID

	var r executor.Result
	w.Check(json.Unmarshal([]byte(jobs("show", "--json", fixed)), &r))
	expect.Equal(t, "attempts", types(r), []string{"execute", "fix"})
	expect.Has(t, r.Git.Diff, "-0\n+42\n")
	expect.Has(t, jobs("show", fixed), "Found.", "Verify passed", " Find the answer\n", "Written by verify: verified")
	expect.Has(t, jobs("follow", "--json", fixed), `"text":"echo 41 >answer.txt"`, "failed with exit code 1", `"type":"end"`)
	undo := "`jobs undo`"
	if filepath.Base(archive) == "1.tar.gz" { // The first release stored a remedy as text.
		undo = "undo_task"
	}
	expect.Has(t, jobs("show", failed), " D draft\n M notes.txt", "Protected files were changed: notes.txt. Take the changes back with "+undo+".")
	expect.Has(t, jobs("show", parked), "Which store?\n- SQLite", "?? store.txt")
	expect.Has(t, jobs("show", review), "Nothing is wrong.")
	expect.Has(t, jobs("diff", isolated), "+21\n", "+++ b/é x.md\n", "+規則\n")

	jobs("apply", isolated)
	expect.Equal(t, "the applied file", w.Read("é x.md"), "規則\n")
	for _, id := range []string{fixed, failed, parked, isolated} {
		jobs("undo", id)
	}
	expect.Equal(t, "the project", w.Run("sh", "-c", "ls; cat answer.txt notes.txt draft; tail -1 list.txt"),
		"answer.txt\ndraft\nlist.txt\nnotes.txt\n0\nuncommitted\r\nuntracked\x0020\n")
}
