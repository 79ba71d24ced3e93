package executor

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adrg/xdg"
	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/tools/words"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/lock"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *Store {
	t.Helper()
	t.Cleanup(xdg.Reload)
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "AGENT_INTERCOM_HOME", "MCP_GROK_CACHE_DIR", "MCP_GROK_MAX_OUTPUT_CHARS"} {
		t.Setenv(name, "")
	}
	xdg.Reload()
	s := Open()
	t.Cleanup(s.Close)
	must(t, os.MkdirAll(filepath.Join(s.locks, queueDir), 0o700))
	return s
}

func TestATildeInAFoldersVariableIsTheHome(t *testing.T) {
	newStore(t)
	t.Setenv("AGENT_INTERCOM_HOME", "~/state")
	t.Setenv("MCP_GROK_CACHE_DIR", "~/records")
	s, home := Open(), os.Getenv("HOME")
	if s.state != home+"/state" || s.Dir() != home+"/records" {
		t.Errorf("the folders are %s and %s", s.state, s.Dir())
	}
}

// pastJob records a job that ended some time ago, and wrote these files.
func pastJob(t *testing.T, s *Store, age time.Duration, isolated bool, done Task, files map[string]string) Job {
	t.Helper()
	id := uuid.NewString()
	job := Job{ID: id, SessionID: id, Cwd: t.TempDir(), StartedAt: time.Now().Add(-age), LogPath: s.path(id) + ".log"}
	if isolated {
		job.Worktree, job.ChangeState = filepath.Join(s.worktrees, id), Unapplied
	}
	must(t, errors.Join(os.MkdirAll(s.path(id), 0o700), os.WriteFile(job.LogPath, nil, 0o600)))
	e, err := s.evidence.Begin(t.Context(), id, evidence.Options{Cwd: job.Cwd, Worktree: job.Worktree})
	must(t, err)
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(e.Cwd(), name), []byte(text), 0o600))
	}
	done.Evidence, done.Begun, done.Author = id, true, evidence.Worker
	s.conclude(t.Context(), &job, &done, nil)
	job.FinishedAt = job.StartedAt
	must(t, s.save(job, done))
	return job
}

func TestPruningKeepsWhatIsRecentParkedOrUnapplied(t *testing.T) {
	s := newStore(t)
	work := map[string]string{"made": "work\n"}
	recent := pastJob(t, s, time.Hour, false, Task{}, work)
	unapplied := pastJob(t, s, 2*keepFor, true, Task{}, work)
	parked := pastJob(t, s, 3*keepFor, false, Task{}, work)
	parked.State = Parked
	must(t, s.saveJob(parked))
	old, applied := pastJob(t, s, 2*keepFor, false, Task{}, work), pastJob(t, s, 2*keepFor, true, Task{}, work)
	_, err := s.Apply(t.Context(), applied, ApplyOptions{}, Decider{})
	must(t, err)
	foreign := filepath.Join(s.jobs, uuid.NewString()+".json")
	must(t, os.WriteFile(foreign, []byte("{}"), 0o600))

	s.pruneIfDue(t.Context())

	jobs, err := s.List(t.Context())
	must(t, err)
	if !slices.EqualFunc(jobs, []Job{recent, unapplied, parked}, func(a, b Job) bool { return a.ID == b.ID }) {
		t.Errorf("kept %+v", jobs)
	}
	if _, err := s.evidence.Open(old.ID); err == nil || exists(old.LogPath) || exists(s.path(old.ID)) || exists(applied.Worktree) {
		t.Error("something is left of a pruned job")
	}
	if !exists(filepath.Join(unapplied.Worktree, "made")) || !exists(foreign) {
		t.Error("too much was pruned")
	}
}

func TestAResultFitsAnyLimit(t *testing.T) {
	s := newStore(t)
	random := rand.New(rand.NewPCG(3, 4))
	text := func(most int) string {
		return strings.Repeat([]string{"plain words\n", "\"\\\n", "日本語", "\x01\u2028"}[random.IntN(4)], random.IntN(most)+1)
	}
	for range 6 {
		files := map[string]string{}
		for i := range 1 + random.IntN(200) {
			files[fmt.Sprint(strings.Repeat(`"`, random.IntN(100)), i)] = text(1000)
		}
		done := Task{Verify: &Verify{Command: text(3000), Output: text(3000)}}
		for range random.IntN(20) {
			done.Attempts = append(done.Attempts, Attempt{Summary: text(9000), VerifyFailure: text(3000)})
			done.Warnings = append(done.Warnings, remedy.Note{Text: text(500)})
		}
		job := pastJob(t, s, 0, false, done, files)
		for _, limit := range []int{10_000, 20_000, 45_000} {
			r, err := s.Result(t.Context(), job, limit, words.Remedies)
			must(t, err)
			if size := excerpt.Size(r); size > limit || r.Git.Diff == "" || len(r.Git.Changes) < len(files) && r.Git.Omitted == "" {
				t.Errorf("limit %d: %d bytes, %d of them diff; omitted: %q", limit, size, len(r.Git.Diff), r.Git.Omitted)
			}
		}
	}
}

func TestTreesThatOverlapShareOneLock(t *testing.T) {
	s := newStore(t)
	top := t.TempDir()
	must(t, errors.Join(os.MkdirAll(top+"/a/inner", 0o700), os.Mkdir(top+"/b", 0o700), os.Symlink("a", top+"/link")))
	first, err := s.lockTree(top + "/a")
	must(t, err)
	for dir, conflicts := range map[string]bool{"": true, "/a": true, "/a/inner": true, "/link": true, "/b": false} {
		second, err := s.lockTree(top + dir)
		if lock.Release(second...); errors.Is(err, lock.ErrHeld) != conflicts {
			t.Errorf("%q: %v", dir, err)
		}
	}
	lock.Release(first...)
}

func TestWatchReportsAChange(t *testing.T) {
	s := newStore(t)
	job := pastJob(t, s, 0, false, Task{}, nil)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var tokens []int
	_ = s.Watch(ctx, func(jobs []Job) { // It ends by its context.
		if tokens = append(tokens, jobs[0].TotalTokens); len(tokens) == 2 {
			cancel()
		}
		job.TotalTokens = 7
		must(t, s.saveJob(job))
	})
	if !slices.Equal(tokens, []int{0, 7}) {
		t.Errorf("saw %v", tokens)
	}
}

func TestALongTextIsJournalledInWholeCharacters(t *testing.T) {
	s := newStore(t)
	job := pastJob(t, s, 0, false, Task{}, nil)
	journal, err := s.openJournal(job)
	must(t, err)
	defer journal.close()
	text := strings.Repeat("規", maxPiece)
	journal.add(Event{Type: TextEvent, Text: text})
	var pieces []string
	must(t, s.follow(job, Waiter{OnEvent: func(e Event) { pieces = append(pieces, e.Text) }}).drain())
	if len(pieces) != 4 || strings.Join(pieces, "") != text {
		t.Errorf("%d pieces do not make the text", len(pieces))
	}
}

func TestNoTextCanPoseAsALogLine(t *testing.T) {
	var log strings.Builder
	narrator := Narrator{To: &log}
	narrator.Tell(Event{Type: TextEvent, Text: "Done\x1b[2J.\n"})
	narrator.Tell(Event{Type: TextEvent, Text: "[verify] passed"})
	narrator.Tell(Event{Type: EndEvent, Text: "failed\n"})
	if want := "[grok] Done.\n  [verify] passed\n[end] failed\n"; log.String() != want {
		t.Errorf("got %q, want %q", log.String(), want)
	}
}
