package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// Store is this user's jobs. Every process that opens it sees the same ones.
type Store struct {
	jobs      string // ID.json, ID.log and the folder ID
	locks     string
	worktrees string // outside the state folder, which a worker may not read
	evidence  evidence.Store
	watcher   presence.Watcher
}

// The files in a job's folder.
const (
	promptFile  = "prompt"
	taskFile    = "task.json"
	reportFile  = "report.json"
	eventsFile  = "events.jsonl"
	crashFile   = "stderr"
	aliveLock   = "alive.lock"   // held by the job's process, or by whoever changes a job that has none; its time is the last heartbeat
	settleLock  = "settle.lock"  // held while a dead job is written up
	waitersLock = "waiters.lock" // shared by the calls that will hand the job's news to its caller
	seenFile    = "seen"         // the last news that one of them did hand over
	ordersDir   = "orders"       // what others tell the job: cancelFile, and an answer to each question
	cancelFile  = "cancel"
	queueDir    = "queue" // in Store.locks
)

// Open touches nothing on disk, so it works where the state folder cannot be written.
func Open() *Store {
	records, _ := filepath.Abs(cmp.Or(variable("MCP_GROK_CACHE_DIR"), host.StateDir())) // A failure shows at the first use.
	return &Store{
		jobs:      filepath.Join(records, "jobs"),
		locks:     filepath.Join(host.StateDir(), "job-locks"),
		worktrees: filepath.Join(xdg.DataHome, host.Product+"-worktrees"),
		evidence:  evidence.Store{Dir: filepath.Join(host.StateDir(), "evidence")},
	}
}

// Close ends the store's watching.
func (s *Store) Close() { s.watcher.Close() }

// Dir is the folder whose jobs/ holds the records and logs.
func (s *Store) Dir() string { return filepath.Dir(s.jobs) }

func (s *Store) path(id string, name ...string) string {
	return filepath.Join(append([]string{s.jobs, id}, name...)...)
}

func (s *Store) loadTask(id string) (t task, err error) { return t, readJSON(s.path(id, taskFile), &t) }

// save writes the record last, since that is what waiters look at.
func (s *Store) save(job Job, t task) error {
	if err := s.saveTask(job.ID, t); err != nil {
		return err
	}
	return s.saveJob(job)
}

func (s *Store) saveTask(id string, t task) error {
	return s.publish(id, s.path(id, taskFile), t, os.Rename)
}

func (s *Store) saveJob(job Job) error {
	defer presence.Root(host.StateDir()).Stir()
	return s.publish(job.ID, s.path(job.ID)+".json", job, os.Rename)
}

func (s *Store) loadJob(id string) (job Job, err error) {
	return job, readJSON(s.path(id)+".json", &job)
}

// Job finds a job by its id, its name or at least four characters from the start of its id.
// One whose process has died is first written up as failed.
func (s *Store) Job(ctx context.Context, name string) (Job, error) {
	prefix := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), peerPrefix)
	ids := []string{prefix}
	if !isID(prefix) {
		var err error
		if ids, err = s.ids(); err != nil {
			return Job{}, err
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return len(prefix) < 4 || !strings.HasPrefix(id, prefix) })
	}
	if len(ids) > 1 {
		return Job{}, fmt.Errorf("%d jobs start with %q; give more of the id", len(ids), prefix)
	}
	if len(ids) == 1 {
		if job, err := s.current(ctx, ids[0]); !errors.Is(err, fs.ErrNotExist) {
			return job, err
		}
	}
	return Job{}, fmt.Errorf("there is no job %.60q; task_status lists them", name)
}

// current is the record, corrected by what the job has not yet noticed or can no longer say.
func (s *Store) current(ctx context.Context, id string) (Job, error) {
	job, err := s.loadJob(id)
	switch {
	case err != nil:
	case job.State.Live() && !presence.Lock(s.path(id, aliveLock)).Held():
		settled, err := s.settle(ctx, id)
		if err != nil { // It is tried again at the next look.
			job.State, job.Cause, job.Error = Failed, CauseKilled, "The job's process died, and that could not be recorded: "+err.Error()
			return job, ctx.Err()
		}
		job = settled
	case job.State == Waiting && exists(s.answerPath(job)):
		job.State = Running
	}
	return job, err
}

// List returns every job, the newest first.
func (s *Store) List(ctx context.Context) ([]Job, error) {
	ids, err := s.ids()
	jobs := []Job{}
	for _, id := range ids {
		if job, err := s.current(ctx, id); err == nil { // One that is being made or pruned has no record.
			jobs = append(jobs, job)
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return b.StartedAt.Compare(a.StartedAt) })
	return jobs, err
}

// Watch calls changed with the list now, and again whenever it differs, until ctx ends.
func (s *Store) Watch(ctx context.Context, changed func([]Job)) error {
	var shown []Job
	return s.watcher.Until(ctx, func(next *presence.Next) (bool, error) {
		next.On(presence.Root(host.StateDir()).Changes())
		jobs, err := s.List(ctx)
		if err == nil && !reflect.DeepEqual(jobs, shown) {
			shown = slices.Clone(jobs)
			changed(jobs)
		}
		return false, err
	})
}

// ids goes by the folders, so that mcp-grok-executor's own records in a shared MCP_GROK_CACHE_DIR are left alone.
func (s *Store) ids() ([]string, error) {
	entries, err := os.ReadDir(s.jobs)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() && isID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

func isID(name string) bool { return len(name) == 36 && uuid.Validate(name) == nil }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// publish makes one of a job's files appear whole: with os.Rename to replace what is there, with os.Link
// to fail on it. The draft lies in the job's folder, so that those who watch there hear of every change.
func (s *Store) publish(id, path string, value any, place func(from, to string) error) error {
	draft, err := os.CreateTemp(s.path(id), ".draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(value), draft.Close()); err != nil {
		return err
	}
	return place(draft.Name(), path)
}

// takeOver locks a job that has no process, waiting a little for one that is about to exit.
func (s *Store) takeOver(ctx context.Context, id string) (job Job, t task, alive *os.File, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, presence.ErrHeld)
	defer cancel()
	if alive, err = lock(ctx, s.path(id, aliveLock), exclusive); err != nil {
		return job, t, nil, fmt.Errorf("job %s is busy: %w", id, err)
	}
	if job, err = s.loadJob(id); err == nil {
		t, err = s.loadTask(id)
	}
	if err != nil {
		unlock(alive)
	}
	return job, t, alive, err
}

// amend changes a job that has no process.
func (s *Store) amend(ctx context.Context, id string, change func(*Job, *task) error) error {
	job, t, alive, err := s.takeOver(ctx, id)
	if err != nil {
		return err
	}
	defer unlock(alive)
	if err := change(&job, &t); err != nil {
		return err
	}
	return s.save(job, t)
}
