package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"agent-intercom/e2e/rig"
	"agent-intercom/executor/evidence"
)

// That the limits bind a real worker is tested in package grok, and how users meet them in e2e/sandbox.
func TestMain(m *testing.M) { rig.Main(m) }

func newWorld(t *testing.T, variables ...string) *rig.World {
	t.Helper()
	w := rig.New(t).With(variables...)
	w.Adopt()
	return w
}

func tryPlan(w *rig.World, r Request) (*Plan, error) {
	r.SessionID, r.Cwd = uuid.NewString(), w.Path(r.Cwd)
	return NewPlan(r)
}

func plan(w *rig.World, r Request) *Plan {
	p, err := tryPlan(w, r)
	w.Check(err)
	return p
}

func start(t *testing.T, w *rig.World, r Request) *Box {
	t.Helper()
	box, err := Start(t.Context(), plan(w, r))
	w.Check(err)
	t.Cleanup(func() { w.Check(box.Close()) })
	return box
}

func commit(w *rig.World) {
	w.Run("git", "init", "-q")
	w.Run("git", "add", "-A")
	w.Run("git", "commit", "-q", "--allow-empty", "-m", "start")
}

func paths(w *rig.World, names ...string) []string {
	for i, name := range names {
		names[i] = w.Path(name)
	}
	return sortedSet(names)
}

func TestVet(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "x")
	for name, flaw := range map[string]func(*Plan){
		"no sandbox":         func(p *Plan) { p.Sandboxed = false },
		"nothing hidden":     func(p *Plan) { p.Mounts = nil },
		"a readable secret":  func(p *Plan) { p.Mounts = append(p.Mounts, Mount{Path: w.Path(".env"), Access: Read}) },
		"a writable home":    func(p *Plan) { p.Mounts = append(p.Mounts, Mount{Path: w.Home, Access: Write}) },
		"a writable project": func(p *Plan) { p.Mounts = append(p.Mounts, Mount{Path: w.Project, Access: Write}) },
	} {
		p := plan(w, Request{ReadOnly: true})
		flaw(p)
		if _, err := Start(t.Context(), p); err == nil || w.Exists("~/.cache") {
			t.Errorf("a plan with %s started", name)
		}
	}
}

func TestOnlyOffTurnsTheSandboxOff(t *testing.T) {
	w := newWorld(t, "GROK_SANDBOX=off")
	for value, want := range map[string]bool{"": true, "0": true, "on": true, "off": false} {
		t.Setenv("MCP_GROK_SANDBOX", value)
		if p := plan(w, Request{}); p.Sandboxed != want {
			t.Errorf("MCP_GROK_SANDBOX=%s: sandboxed is %v", value, p.Sandboxed)
		}
	}
}

func TestRefusedRequests(t *testing.T) {
	w := newWorld(t)
	for _, file := range []string{"file", "~/.ssh/config", "~/.grok/installed-plugins/p/x", "~/.local/state/agent-intercom/x", "two\nlines/x"} {
		w.Write(file, "")
	}
	w.Check(os.Symlink(w.Home, w.Path("link")))
	for _, c := range []struct {
		Request
		words string
	}{
		{Request{Cwd: w.Home}, "home folder"},
		{Request{Cwd: "/"}, "home folder"},
		{Request{Cwd: "link"}, "home folder"},
		{Request{Cwd: "~/.ssh"}, "may not read"},
		{Request{Cwd: "~/.local/state/agent-intercom"}, "state"},
		{Request{Cwd: "missing"}, "missing"},
		{Request{Cwd: "file"}, "not a folder"},
		{Request{Cwd: "two\nlines"}, "rename"},
		{Request{AllowHosts: []string{"localhost"}}, "name its port"},
		{Request{AllowHosts: []string{"*"}}, "not a host"},
	} {
		if _, err := tryPlan(w, c.Request); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%+v: %v, want %q", c.Request, err, c.words)
		}
	}
	for _, r := range []Request{{SessionID: "../x", Cwd: w.Project}, {SessionID: uuid.NewString(), Cwd: "."}} {
		if _, err := NewPlan(r); err == nil {
			t.Errorf("%+v was accepted", r)
		}
	}
}

func TestSecrets(t *testing.T) {
	w := newWorld(t)
	w.Write("tracked/.env", "x")
	w.Write("empty.env", "")
	commit(w)
	nested := w.In("nested")
	nested.Write("test.key", "x")
	commit(nested)
	secret := []string{".env", "a/.ENV.production", "prod.env", ".envrc", "id_rsa", "config/master.key", "nested/.env", "tls.pem", "intended/.env"}
	for _, name := range append([]string{".env.example", "id_rsa.pub", "node_modules/x/.env", "sub/.env/bin/python", "environment.go"}, secret...) {
		w.Write(name, "-----BEGIN PRIVATE KEY-----")
	}
	w.Write("ca.pem", "-----BEGIN CERTIFICATE-----")
	w.Check(os.Symlink("tracked/.env", w.Path("shared.env")))
	w.Check(os.Symlink("prod.env", w.Path("linked.env")))
	secret = append(secret, "linked.env")
	w.Run("git", "add", "linked.env")
	w.Run("git", "add", "-N", "intended/.env")

	found, err := Secrets(w.Project)
	w.Check(err)
	if diff := cmp.Diff(paths(w, secret...), found); diff != "" {
		t.Error(diff)
	}
	isolated := &evidence.Copy{Root: w.In("~/isolated").Project, Project: w.Project}
	if diff := cmp.Diff(found, plan(w, Request{Copy: isolated}).Secrets); diff != "" {
		t.Errorf("seen from an isolated copy: %s", diff)
	}

	for i := range maxMasks {
		w.Write(fmt.Sprintf("keys/%d.key", i), "")
	}
	if _, err := Secrets(w.Project); err == nil || !strings.Contains(err.Error(), "grant read") {
		t.Errorf("too many: %v", err)
	}
}

func TestGitData(t *testing.T) {
	w := newWorld(t)
	other := w.In("~/other")
	commit(other)
	other.Run("git", "worktree", "add", "-q", "../linked")
	commit(w)
	w.Run("git", "-c", "protocol.file.allow=always", "submodule", "add", "-q", other.Project, "module")

	p := plan(w, Request{Cwd: "module"})
	if access(p.Mounts, w.Path(".git/modules/module/objects")) != Write || access(p.Mounts, w.Path(".git/modules/module/config")) != Read {
		t.Errorf("in a submodule: %v", p.Mounts)
	}
	guarded := plan(w, Request{}).Guarded
	for _, path := range paths(w, ".git/commondir", ".git/modules/module/hooks", "module/.git", ".mcp.json") {
		if !slices.Contains(guarded, path) {
			t.Errorf("%s is not guarded", path)
		}
	}

	for _, target := range []string{".git", ".git/worktrees/linked"} {
		w.Write("~/stray/.git", "gitdir: "+other.Path(target)+"\n")
		if p := plan(w, Request{Cwd: "~/stray"}); access(p.Mounts, other.Path(target)) == Write {
			t.Errorf("a .git file that points at %s made another repository writable", target)
		}
	}
}

func TestUnwritable(t *testing.T) {
	w := newWorld(t)
	for _, file := range []string{"README", "a/beside", "a/b/file", "a/b/.mcp.json"} {
		w.Write(file, "")
	}
	commit(w)
	want := paths(w, "README", "a/beside", "a/b/.mcp.json", ".git/config", ".git/hooks")
	if diff := cmp.Diff(want, sortedSet(plan(w, Request{Cwd: "a/b"}).Unwritable())); diff != "" {
		t.Error(diff)
	}
}

func TestPruneCaches(t *testing.T) {
	w := newWorld(t)
	var caches []string
	for _, project := range []string{"~/old", "~/new"} {
		box := start(t, w.In(project), Request{})
		w.Check(box.Close())
		caches, _ = filepath.Glob(box.cacheDir() + "*")
		for _, cache := range caches {
			if project == "~/old" {
				w.Check(os.Chtimes(cache, time.Time{}, time.Now().Add(-2*time.Hour)))
			}
		}
	}
	w.Check(PruneCaches(time.Hour))
	if diff := cmp.Diff(caches, append(children(cachesDir()), children(sessionsDir())...)); diff != "" || len(caches) == 0 {
		t.Error(diff)
	}
}
