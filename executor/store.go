package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/worker"
	"agent-intercom/executor/worker/grok"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
)

// Store is this user's jobs. Every process that opens it sees the same ones.
type Store struct {
	// NewWorker makes the agent that does a job's task. Open sets it to Grok.
	NewWorker func(worker.Request) (worker.Worker, error)

	state     string // the product's state folder, as it was when the store was opened
	jobs      string // ID.json, ID.log and the folder ID
	locks     string
	worktrees string // outside the state folder, which a worker may not read
	evidence  evidence.Store
	watcher   presence.Watcher
}

// The files in a job's folder.
const (
	promptFile  = "prompt"
	taskFile    = "state.json"
	taskFileV1  = "task.json"
	reportFile  = "report.json"
	eventsFile  = "events.jsonl"
	crashFile   = "stderr"
	aliveLock   = "alive.lock"   // held by the job's process, or by whoever changes a job that has none; its time is the last heartbeat
	recoverLock = "settle.lock"  // held while the end of a dead job is recorded
	waitersLock = "waiters.lock" // shared by the calls that will hand the job's news to its caller
	seenFile    = "seen"         // the last news that one of them did hand over
	ordersDir   = "orders"       // what others tell the job: cancelFile, and an answer to each question
	cancelFile  = "cancel"
	queueDir    = "queue" // in Store.locks
)

// Open touches nothing on disk, so it works where the state folder cannot be written.
func Open() *Store {
	state := host.StateDir()
	records, _ := filepath.Abs(cmp.Or(host.ExpandTilde(variable("MCP_GROK_CACHE_DIR")), state)) // A failure shows at the first use.
	data := xdg.DataHome
	if runtime.GOOS == "darwin" && os.Getenv("XDG_DATA_HOME") == "" { // The usual folder there has a space, which breaks a Makefile that uses its own folder's path.
		data = filepath.Join(xdg.Home, ".local", "share")
	}
	return &Store{
		NewWorker: grok.New,
		state:     state,
		jobs:      filepath.Join(records, "jobs"),
		locks:     filepath.Join(state, "job-locks"),
		worktrees: filepath.Join(data, host.Product+"-worktrees"),
		evidence:  evidence.Store{Dir: filepath.Join(state, "evidence")},
	}
}

// Close ends the store's watching.
func (s *Store) Close() { s.watcher.Close() }

// Dir is the folder whose jobs/ holds the records and logs.
func (s *Store) Dir() string { return filepath.Dir(s.jobs) }

func (s *Store) path(id string, name ...string) string {
	return filepath.Join(append([]string{s.jobs, id}, name...)...)
}

// Job finds a job by its id, its name or at least four characters from the start of its id.
// One whose process has died is first recorded as failed.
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
	return Job{}, refuse(ListJobs, "there is no job %.60q", name)
}

// current is the record, corrected by what the job has not yet noticed or can no longer say.
func (s *Store) current(ctx context.Context, id string) (Job, error) {
	job, err := s.loadJob(id)
	switch {
	case err != nil:
	case job.State.Live() && !lock.Held(s.path(id, aliveLock)):
		recovered, err := s.recoverJob(ctx, id)
		if err != nil { // The next call that reads the job tries again.
			job.State, job.Cause, job.Error = Failed, CauseKilled, "The job's process died, and that could not be recorded: "+err.Error()
			return job, ctx.Err()
		}
		job = recovered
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
		next.On(presence.Root(s.state).Changes())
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

// takeOver locks a job that has no process, waiting a little for one that is about to exit.
func (s *Store) takeOver(ctx context.Context, id string) (job Job, t Task, alive *os.File, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, stopTimeout, lock.ErrHeld)
	defer cancel()
	if alive, err = awaitLock(ctx, s.path(id, aliveLock), lock.Exclusive); err != nil {
		return job, t, nil, fmt.Errorf("job %s is busy: %w", id, err)
	}
	if job, err = s.loadJob(id); err == nil {
		t, err = s.loadTask(id)
	}
	if err != nil {
		lock.Release(alive)
	}
	return job, t, alive, err
}

// amend changes a job that has no process.
func (s *Store) amend(ctx context.Context, id string, change func(*Job, *Task) error) error {
	job, t, alive, err := s.takeOver(ctx, id)
	if err != nil {
		return err
	}
	defer lock.Release(alive)
	if err := change(&job, &t); err != nil {
		return err
	}
	return s.save(job, t)
}
