package rig

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"agent-intercom/e2e/model"
)

// World is one user's machine: a home with every host configured for a model of its own.
// Its methods fail the test instead of returning errors, and all that runs in it is ended at the clean-up.
type World struct {
	Root     string // holds Home, and the world's temp folder beside it
	Home     string
	Project  string // an empty folder in Home that the hosts trust, where commands start
	Model    *model.Server
	Env      []string      // the whole environment of what is started from now on; the last value of a name wins
	Patience time.Duration // how long a wait or a command may take

	t          T
	attributes *syscall.SysProcAttr // of what is started
	enter      []string             // the command that starts another in the world's network, if that is not this process's
}

// Patience is a new world's. It is long, for busy machines.
const Patience = 90 * time.Second

var worlds atomic.Int64

// New makes a world.
func New(t T) *World {
	t.Helper()
	if prepared.Homes == "" {
		t.Fatalf("rig: call rig.Main from TestMain, or rig.Run from main")
	}
	noteSources()
	w := &World{t: t, Patience: Patience, Root: filepath.Join(prepared.Homes, fmt.Sprintf("%03d", worlds.Add(1)))}
	w.Check(os.Mkdir(w.Root, 0o700))
	temp := filepath.Join(w.Root, "tmp")
	w.Check(os.Mkdir(temp, 0o700))
	var err error
	w.Model, err = model.Start()
	w.Check(err)
	t.Cleanup(w.close)
	w.Env = []string{"TMPDIR=" + temp, "PATH=" + searchPath(), "USER=tester", "LOGNAME=tester", "SHELL=/bin/bash", "LANG=C.UTF-8", w.raceVariable()}
	return w.WithHome("home")
}

// WithHome returns the same world with a fresh Home of that name, and a fresh Project in it.
func (w *World) WithHome(name string) *World {
	w.t.Helper()
	home := filepath.Join(w.Root, name)
	moved := w.With("HOME=" + home).In(filepath.Join(home, "project"))
	moved.Home = home
	moved.Write("~/.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n")
	moved.configureHosts()
	return moved
}

// noteSources looks at every file of the checkout. Else go test, which cannot see what the programs
// were built from, would repeat a cached result after they changed.
var noteSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir(Repo(), func(path string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
})

// searchPath has our programs, the hosts, the toolchains and the system, and nothing else of the user's.
func searchPath() string {
	dirs := []string{prepared.Programs, prepared.Hosts}
	for _, tool := range []string{"go", "node", "git", "tmux", "bwrap"} {
		if path, err := exec.LookPath(tool); err == nil && !slices.Contains(dirs, filepath.Dir(path)) {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return strings.Join(append(dirs, "/usr/bin", "/bin"), ":")
}

// Check fails the test on an error.
func (w *World) Check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

// With returns the same world with more variables, each as NAME=value.
func (w *World) With(variables ...string) *World {
	changed := *w
	changed.Env = slices.Concat(w.Env, variables)
	return &changed
}

// In returns the same world with another folder as its Project. The folder is made if need be.
func (w *World) In(dir string) *World {
	w.t.Helper()
	changed := *w
	changed.Project = w.Path(dir)
	w.Check(os.MkdirAll(changed.Project, 0o700))
	return &changed
}

// WithGoCaches returns the same world with the developer's Go caches, so that the plugin builds offline.
func (w *World) WithGoCaches() *World { return w.With(prepared.GoEnv...) }

// Without returns the same world with a PATH that lacks the named programs.
func (w *World) Without(programs ...string) *World {
	w.t.Helper()
	path, err := os.MkdirTemp(w.Root, "path")
	w.Check(err)
	for _, dir := range filepath.SplitList(w.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !slices.Contains(programs, entry.Name()) {
				_ = os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(path, entry.Name())) // the first of a name wins
			}
		}
	}
	return w.With("PATH=" + path)
}

// Unprivileged returns the same world with what it starts running as an ordinary user, also in a test run by root.
func (w *World) Unprivileged() *World {
	changed := *w
	changed.attributes = ordinaryUser()
	return &changed
}

// Getenv returns the value of one of the world's variables.
func (w *World) Getenv(name string) string {
	for _, variable := range slices.Backward(w.Env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// Path resolves a path that is absolute, starts with ~/ or is relative to the Project.
func (w *World) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.Project, path)
}

// Write writes a file and makes its folders. A text that starts with #! is made executable.
func (w *World) Write(path, text string) {
	w.t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	w.Check(os.MkdirAll(filepath.Dir(w.Path(path)), 0o755))
	// A child that a parallel test forked meanwhile would hold the file open, and a script cannot start while it is.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	w.Check(os.WriteFile(w.Path(path), []byte(text), mode))
}

// Append adds text to a file that exists.
func (w *World) Append(path, text string) {
	w.t.Helper()
	w.Write(path, w.Read(path)+text)
}

// Read returns the text of a file.
func (w *World) Read(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.Path(path))
	w.Check(err)
	return string(data)
}

// Exists reports whether there is a file or a folder at path.
func (w *World) Exists(path string) bool {
	_, err := os.Stat(w.Path(path))
	return err == nil
}

// Command prepares a program from the world's PATH, to run in the Project with the world's environment.
func (w *World) Command(name string, args ...string) *exec.Cmd {
	w.t.Helper()
	line := slices.Concat(w.enter, []string{w.find(name)}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = w.Project, slices.Clone(w.Env), w.attributes
	cmd.WaitDelay = 5 * time.Second // a detached child may hold the output open
	return cmd
}

func (w *World) find(name string) string {
	w.t.Helper()
	if strings.Contains(name, "/") {
		return w.Path(name)
	}
	dirs := filepath.SplitList(w.Getenv("PATH"))
	if slices.Contains([]string{"grok", "claude", "codex", "opencode"}, name) {
		dirs = []string{prepared.Hosts} // never the developer's own
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	w.t.Fatalf("%s is not in %s: run scripts/fetch", name, strings.Join(dirs, ":"))
	return ""
}

// Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

// Try runs a command to its end, with input on its stdin, whatever its exit status.
func (w *World) Try(input, name string, args ...string) Outcome {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := w.Command(name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	w.Check(cmd.Start())
	limit := time.AfterFunc(w.Patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // the status says it
	if !limit.Stop() {
		w.t.Fatalf("%s did not end in %v\n%s%s", cmd, w.Patience, &stdout, &stderr)
	}
	return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs a command that must succeed, and returns its stdout.
func (w *World) Run(name string, args ...string) string {
	w.t.Helper()
	out := w.Try("", name, args...)
	if out.Status != 0 {
		w.t.Fatalf("%s %q exited with %d\n%s%s", name, args, out.Status, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// Until waits for a condition. What says what is awaited.
func (w *World) Until(what string, holds func() bool) {
	w.t.Helper()
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > w.Patience {
			w.t.Fatalf("waited %v for %s", w.Patience, what)
		}
		// Most conditions start a process, so a long wait asks less often and leaves the processors to what it waits for.
		time.Sleep(min(50*time.Millisecond+waited/20, 250*time.Millisecond))
	}
}

// Await returns the model's first request, past or yet to come, that meets every condition.
func (w *World) Await(conditions ...func(*model.Request) bool) *model.Request {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), w.Patience)
	defer cancel()
	request, err := w.Model.Wait(ctx, conditions...)
	w.Check(err)
	return request
}

func (w *World) close() {
	w.checkRaces()
	if w.t.Failed() {
		w.report()
	}
	end(func() []int { return w.Pids("") })
	_ = w.Model.Close()
	removeAll(w.Root)
}

// report shows the end of the model's log, and what the servers under Grok wrote to stderr.
func (w *World) report() {
	requests := w.Model.Requests()
	for _, r := range requests[max(0, len(requests)-20):] {
		w.t.Logf("model: %s %s %s after %q: %s", r.At.Format("15:04:05.000"), r.Host, r.Session, r.Called(), tail(r.NewText(), 700))
	}
	logs, _ := filepath.Glob(filepath.Join(w.Root, "*/.grok/logs/mcp/*.log"))
	for _, log := range logs {
		if data, _ := os.ReadFile(log); len(data) > 0 {
			w.t.Logf("%s:\n%s", filepath.Base(log), tail(string(data), 4000))
		}
	}
}

func tail(text string, size int) string {
	if len(text) > size {
		return "…" + strings.ToValidUTF8(text[len(text)-size:], "")
	}
	return text
}

// end kills the listed processes until none is left, since a host restarts its children.
func end(list func() []int) {
	for range 100 {
		pids := list()
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may be gone
		}
		time.Sleep(20 * time.Millisecond)
	}
}
