package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"agent-intercom/executor/evidence"
)

func init() {
	scenario("evidence/20000-files", func(b *bench) { evidenceOf(b, 20_000) })
	scenario("evidence/100-files", func(b *bench) { evidenceOf(b, 100) })
}

// evidenceOf times the evidence for a repository of 2 kB files with an ignored node_modules, beside the nearest that git offers.
func evidenceOf(b *bench, files int) {
	name := func(i int) string { return fmt.Sprintf("src/%d/%d/file%d.go", i/500, i/20, i) }
	for i := range files {
		b.Write(name(i), strings.Repeat(fmt.Sprintf("// line of file %8d\n", i), 80))
	}
	for i := range files / 2 { // With 20,000 files, these are 150 MB.
		b.Write(fmt.Sprintf("node_modules/package%d/file%d.js", i/20, i), strings.Repeat("// a dependency\n", 940))
	}
	b.Write(".gitignore", "*.log\nnode_modules\n")
	b.Run("sh", "-ec", "git init -q; git add -A; git -c user.name=B -c user.email=b@example.com -c gc.auto=0 commit -qm start; git gc -q")

	ctx, count := context.Background(), 0
	unique := func() string {
		count++
		return strconv.Itoa(count)
	}
	store := evidence.Store{Dir: b.Path("~/evidence")}
	begin := func(store evidence.Store, worktree string) *evidence.Task {
		task, err := store.Begin(ctx, unique(), evidence.Options{Cwd: b.Project, Worktree: worktree})
		b.Check(err)
		return task
	}
	record := func(task *evidence.Task) {
		_, err := task.Record(ctx, evidence.Worker)
		b.Check(err)
	}

	task := begin(store, "")
	b.compare(20, b.process("git status", "", "git", "status", "--porcelain"),
		timed("snapshot, nothing changed", func() { record(task) }),
		timed("first snapshot of a later task", func() { begin(store, "") }),
		subject{"snapshot, report and diff of 10 edits", func() time.Duration {
			for i := range 10 {
				b.Append(name(i), unique()+"\n")
			}
			start := time.Now()
			record(task)
			_, err := task.Report(ctx)
			b.Check(err)
			_, err = task.Overview(ctx, 20_000)
			b.Check(err)
			return time.Since(start)
		}})
	b.compare(3, timed("git worktree add", func() { b.Run("git", "worktree", "add", "-q", "--detach", b.Path("~/"+unique())) }),
		timed("an isolated task's worktree", func() { begin(store, b.Path("~/"+unique())) }),
		timed("first snapshot of a project", func() { begin(evidence.Store{Dir: b.Path("~/" + unique())}, "") }))
}
