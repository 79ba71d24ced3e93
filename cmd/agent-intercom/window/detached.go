package window

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
)

// ProcessCommand is the hidden subcommand that tmux runs. It calls RunDetached.
const ProcessCommand = "window-process"

const (
	limitVariable = "AGENT_INTERCOM_MAX_DETACHED"
	defaultLimit  = 16
	recordFile    = "window.json"
	jobPatience   = 30 * time.Second
)

// identityVariables would give a new session the address, name or mirror of the one whose shell starts it.
var identityVariables = []string{"AGENT_INTERCOM_SESSION_ID", "AGENT_INTERCOM_SESSION_NAME", "CLAUDE_INTERCOM_SESSION_ID",
	"CLAUDE_INTERCOM_NAME", "CLAUDE_INTERCOM_INBOX", "CLAUDE_INTERCOM_MODEL", "CLAUDE_PEER_ID", "CLAUDE_PEER_NAME"}

// Registry is the detached windows of a state folder, as one scope sees them.
type Registry struct {
	StateDir, Scope string
}

// Detached is a window in tmux.
type Detached struct {
	Window Window `json:"window"`
	Scope  string `json:"scope"`
	// Tag is the window's word in tagsVariable.
	Tag string `json:"tag"`
	// Process is the one that tmux runs, and that lives as long as the window.
	Process host.Process `json:"process"`

	dir string
}

func (r Registry) dir() string { return filepath.Join(r.StateDir, "windows") }

func (r Registry) dirOf(name string) string {
	return filepath.Join(r.dir(), presence.FolderName(strings.ToLower(name)+r.Scope))
}

func recordIn(dir string) presence.Record[Detached] {
	return presence.Record[Detached](filepath.Join(dir, recordFile))
}

func load(dir string) Detached {
	d := recordIn(dir).Read()
	d.dir = dir
	return d
}

func (d Detached) save() error { return recordIn(d.dir).Update(func(stored *Detached) { *stored = d }) }

// Find returns the window that was last detached under a name. It may have closed since.
func (r Registry) Find(name string) (Detached, bool) {
	d := load(r.dirOf(strings.Join(strings.Fields(name), " ")))
	return d, d.Tag != ""
}

// Open lists the open windows of every scope.
func (r Registry) Open() (windows []Detached) {
	entries, _ := os.ReadDir(r.dir()) // The folder comes with the first window.
	for _, entry := range entries {
		if d := load(filepath.Join(r.dir(), entry.Name())); d.Process.Alive() {
			windows = append(windows, d)
		}
	}
	return windows
}

// Names lists the scope's open windows.
func (r Registry) Names() (names []string) {
	for _, d := range r.Open() {
		if d.Scope == r.Scope {
			names = append(names, d.Window.Name)
		}
	}
	return names
}

// Start opens a window in tmux. Once nothing else can refuse it, prepare may change the window.
func (r Registry) Start(ctx context.Context, w *Window, prepare func() error) (Detached, error) {
	if _, err := exec.LookPath("tmux"); err != nil {
		return Detached{}, ErrNoTmux
	}
	program, err := os.Executable()
	if err != nil {
		return Detached{}, err
	}
	// Starts take turns, so that two cannot take one name or the last free place.
	turn, err := lock.Wait(ctx, r.dir()+".lock", lock.Exclusive)
	if err != nil {
		return Detached{}, err
	}
	defer turn.Close()
	if err := r.checkRoom(w.Name); err != nil {
		return Detached{}, err
	}
	if err := prepare(); err != nil {
		return Detached{}, err
	}
	if err := load(r.dirOf(w.Name)).remove(); err != nil {
		return Detached{}, err
	}
	d := Detached{Window: *w, Scope: r.Scope, Tag: rand.Text(), dir: r.dirOf(w.Name)}
	if err := d.save(); err != nil {
		return Detached{}, err
	}
	// The window's arguments go by the record, since tmux gives # and ; a meaning in its own.
	pid, err := tmux(d.dir).open(withoutVariables(os.Environ(), inheritedVariables()), program, ProcessCommand)
	if err != nil {
		return Detached{}, err
	}
	d.Process = host.FindProcess(pid)
	return d, d.save()
}

func (r Registry) checkRoom(name string) error {
	if d, _ := r.Find(name); d.Process.Alive() {
		return fmt.Errorf("a detached session named %q is already open; choose another name, or run `%s`", name, d.Command("stop"))
	}
	setting := cmp.Or(strings.TrimSpace(os.Getenv(limitVariable)), strconv.Itoa(defaultLimit))
	limit, err := strconv.Atoi(setting)
	if err != nil || limit < 0 {
		return fmt.Errorf("%s must be a whole number, which %.40q is not; change or unset it", limitVariable, setting)
	}
	if count := len(r.Open()); count >= limit {
		return fmt.Errorf("%d detached sessions are open, and the limit is %d; end one with `%s stop NAME`, or raise %s", count, limit, host.Product, limitVariable)
	}
	return nil
}

// inheritedVariables are those that belong to the session, of whichever host, whose shell runs this command.
func inheritedVariables() []string {
	names := slices.Clone(identityVariables)
	for _, o := range openers {
		names = append(names, o.sessionVariables()...)
	}
	return names
}

func withoutVariables(environment, names []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(names, name)
	})
}

// RunDetached runs the window whose record is in the working folder, and then ends all that the
// session has started, apart from jobs.
func RunDetached(ctx context.Context) (status int, err error) {
	d := load(".")
	if d.Tag == "" {
		return 0, fmt.Errorf("there is no %s here", recordFile)
	}
	tags := strings.TrimSpace(os.Getenv(tagsVariable) + " " + d.Tag)
	// TMUX names the socket by a path that holds only in this folder.
	if err := errors.Join(adoptOrphans(), os.Setenv(tagsVariable, tags), os.Unsetenv("TMUX"), os.Unsetenv("TMUX_PANE")); err != nil {
		return 0, err
	}
	defer family{root: host.FindProcess(os.Getpid()), tag: d.Tag}.end()
	return d.Window.Run(ctx)
}

// Command is the shell command that attaches to the window or stops it.
func (d Detached) Command(verb string) string {
	return host.Product + " " + verb + " " + host.ShellWord(d.Window.Name)
}

// Attach shows the window in this terminal, until the user leaves it or it closes.
func (d Detached) Attach() error {
	cmd := tmux(d.dir).command("attach-session")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil && d.Process.Alive() {
		return fmt.Errorf("tmux failed: %w", err)
	}
	return nil
}

// Stop closes the window, ends all that its session has started, and cancels its running jobs.
func (d Detached) Stop() (cancelledJobs int, err error) {
	signal.Ignore(syscall.SIGHUP, syscall.SIGTERM) // The session may be stopping itself.
	jobs, survivors := family{root: d.Process, tag: d.Tag}.end()
	for _, job := range jobs {
		_ = syscall.Kill(job.PID, syscall.SIGTERM) // It may have ended by itself.
	}
	deadline := time.Now().Add(jobPatience)
	for slices.ContainsFunc(jobs, host.Process.Alive) && time.Now().Before(deadline) {
		time.Sleep(lookEvery)
	}
	survivors = append(survivors, jobs...)
	if i := slices.IndexFunc(survivors, host.Process.Alive); i >= 0 {
		return 0, fmt.Errorf("process %d, which that session started, would not end; it may run as another user", survivors[i].PID)
	}
	return len(jobs), d.remove()
}

func (d Detached) remove() error {
	tmux(d.dir).close()
	return os.RemoveAll(d.dir)
}
