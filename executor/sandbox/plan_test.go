package sandbox

import (
	"encoding/json"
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
)

// That the sandbox holds is tested on the real Grok, in package grok. Here are the rules of planning.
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

func TestVetInEveryMode(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "x")
	always := func(Request) bool { return true }
	flaws := map[string]struct {
		applies func(Request) bool
		make    func(*Plan)
	}{
		"no sandbox":              {always, func(p *Plan) { p.Sandboxed = false }},
		"no flag":                 {always, func(p *Plan) { p.Args = []string{"agent", "--no-leader", "stdio"} }},
		"a flag that is too late": {always, func(p *Plan) { p.Args = []string{"agent", "--no-leader", "--sandbox", profileName, "stdio"} }},
		"the profile off":         {always, func(p *Plan) { p.Args[slices.Index(p.Args, profileName)] = "off" }},
		"a wide profile":          {always, func(p *Plan) { p.Profile.Extends = "devbox" }},
		"a leader":                {always, func(p *Plan) { p.Args[slices.Index(p.Args, "--no-leader")] = "--leader" }},
		"the user's Grok home":    {always, func(p *Plan) { p.Env.Grok["GROK_HOME"] = w.Path("~/.grok") }},
		"nothing hidden":          {always, func(p *Plan) { p.Mounts = nil }},
		"a readable secret":       {always, func(p *Plan) { p.Mounts = append(p.Mounts, Mount{w.Path(".env"), Read}) }},
		"a writable home":         {always, func(p *Plan) { p.Mounts = append(p.Mounts, Mount{w.Home, Write}) }},
		"the network":             {func(r Request) bool { return !r.Network }, func(p *Plan) { p.Profile.RestrictNetwork = false }},
		"a writable project":      {func(r Request) bool { return r.ReadOnly }, func(p *Plan) { p.Mounts = append(p.Mounts, Mount{w.Project, Write}) }},
		"a writing tool":          {always, func(p *Plan) { p.Tools.Only = append(p.Tools.Only, "write") }},
		"all tools":               {func(r Request) bool { return r.ReadOnly || r.MCPOnly || r.MCPServers == nil }, func(p *Plan) { p.Tools = Tools{} }},
	}
	servers := []MCPServer{{Name: "s", Command: "true"}}
	for _, request := range []Request{{}, {Allow: []string{"Bash"}}, {MCPServers: servers}, {MCPServers: servers, MCPOnly: true}} {
		for mode := range 4 {
			request.ReadOnly, request.Network = mode&1 != 0, mode&2 != 0
			for name, flaw := range flaws {
				p := plan(w, request)
				flaw.make(p)
				if err := p.Vet(); (err != nil) != flaw.applies(request) {
					t.Errorf("%s in %+v: %v", name, request, err)
				}
			}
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
		{Request{Cwd: "~/.grok/installed-plugins/p"}, "state"},
		{Request{Cwd: "~/.local/state/agent-intercom"}, "state"},
		{Request{Cwd: "missing"}, "missing"},
		{Request{Cwd: "file"}, "not a folder"},
		{Request{Cwd: "two\nlines"}, "rename"},
		{Request{MCPOnly: true}, "MCP server"},
		{Request{Deny: []string{"Shell(rm *)"}}, "not a tool rule"},
		{Request{Allow: []string{"Bash(git *"}}, "not a tool rule"},
		{Request{MCPServers: []MCPServer{{Name: "a.b", Command: "x"}}}, "in a name"},
		{Request{MCPServers: []MCPServer{{Name: "a"}}}, "either"},
		{Request{MCPServers: []MCPServer{{Name: "a", URL: "localhost:1"}}}, "http://"},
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

func TestPrintedPlanHasNoCredential(t *testing.T) {
	w := newWorld(t, "XAI_API_KEY=dummy", "HTTPS_PROXY=http://u:dummy@proxy", "MCP_GROK_KEEP_ENV=KEPT", "KEPT=dummy")
	p := plan(w, Request{MCPServers: []MCPServer{
		{Name: "a", Command: "serve", Args: []string{"--token=dummy"}, Env: map[string]string{"TOKEN": "dummy"}},
		{Name: "b", URL: "https://u:dummy@example.com/dummy?key=dummy", Headers: map[string]string{"Authorization": "dummy"}},
	}})
	printed, err := json.Marshal(p)
	w.Check(err)
	if text := string(printed); strings.Contains(text, "dummy") || !strings.Contains(text, "XAI_API_KEY") || !strings.Contains(text, "example.com") {
		t.Error(text)
	}
	if p.MCPServers[0].Env["TOKEN"] != "dummy" || w.Exists("~/.cache") {
		t.Error("printing changed the plan, or planning wrote something")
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

	found, err := Secrets(w.Path("sub"))
	w.Check(err)
	if diff := cmp.Diff(paths(w, secret...), found); diff != "" {
		t.Error(diff)
	}
	isolated := w.In("~/isolated")
	if diff := cmp.Diff(found, plan(isolated, Request{Origin: w.Path("sub")}).Secrets); diff != "" {
		t.Errorf("seen from an isolated copy: %s", diff)
	}

	for i := range maxMasks {
		w.Write(fmt.Sprintf("keys/%d.key", i), "")
	}
	if _, err := Secrets(w.Project); err == nil || !strings.Contains(err.Error(), "MCP_GROK_READABLE") {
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

func TestProfileWithoutBubblewrap(t *testing.T) {
	w := newWorld(t)
	for _, file := range []string{"~/.ssh/id", "~/.grok/auth.json", "~/.grok/bin/grok", "[id]/.env"} {
		w.Write(file, "")
	}
	p := plan(w, Request{})
	deny := p.profile("darwin").Deny
	for _, path := range paths(w, "~/.ssh", "~/.grok/auth.json", "~/.grok/config.toml", "?id?/.env", "~/.local/state/agent-intercom") {
		if !slices.Contains(deny, path) {
			t.Errorf("%s is not denied", path)
		}
	}
	for _, path := range []string{p.Home, p.cache, w.Path("~/.grok/bin/grok")} {
		if withinAny(path, deny) {
			t.Errorf("%s is denied", path)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	w := newWorld(t)
	w.Write(rig.GrokConfig, "\uFEFF"+strings.ReplaceAll(w.Read(rig.GrokConfig), "\n", "\r\n"))
	if config, err := plan(w, Request{}).config(); err != nil || !strings.Contains(string(config), w.Model.URL) {
		t.Errorf("%s, %v", config, err)
	}
	const clean = `{"mcpServers": {"b": {"url": "http://localhost"},` + "\r\n" + `"a": {"command": "serve"}}}`
	utf16 := "\xFF\xFE" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, text := range []string{clean, "\uFEFF" + clean, utf16} {
		w.Write("servers.json", text)
		servers, err := ReadMCPConfig(w.Path("servers.json"))
		w.Check(err)
		if diff := cmp.Diff([]MCPServer{{Name: "a", Command: "serve"}, {Name: "b", URL: "http://localhost"}}, servers); diff != "" {
			t.Error(diff)
		}
	}
	for _, text := range []string{"", "{", `{"servers": {}}`} {
		w.Write("servers.json", text)
		if _, err := ReadMCPConfig(w.Path("servers.json")); err == nil || !strings.Contains(err.Error(), "mcpServers") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestVariablesInAnMCPConfig(t *testing.T) {
	w := newWorld(t, `TOKEN=a"b`)
	w.Write("servers.json", `{"mcpServers": {"a": {"command": "${SERVER:-serve}", "args": ["${TOKEN}", "$TOKEN"]}}}`)
	servers, err := ReadMCPConfig(w.Path("servers.json"))
	w.Check(err)
	if diff := cmp.Diff([]MCPServer{{Name: "a", Command: "serve", Args: []string{`a"b`, "$TOKEN"}}}, servers); diff != "" {
		t.Error(diff)
	}
	w.Write("servers.json", `{"mcpServers": {"a": {"command": "${SERVER}"}}}`)
	if _, err := ReadMCPConfig(w.Path("servers.json")); err == nil || !strings.Contains(err.Error(), "SERVER is not set") {
		t.Error(err)
	}
}

func TestServerOfAModel(t *testing.T) {
	w := newWorld(t, "PORT=3")
	w.Write(rig.GrokConfig, `
model.own.base_url = "http://localhost:1"
model.provided.model_provider = "gateway"
model_providers.gateway.base_url = "http://localhost:2"
endpoints.models_base_url = "http://localhost:${PORT}"`)
	p := plan(w, Request{})
	for model, want := range map[string]string{"own": "http://localhost:1", "provided": "http://localhost:2", "other": "http://localhost:3"} {
		if got := p.Server(model); got != want {
			t.Errorf("%s is at %s", model, got)
		}
	}
}

func TestExplain(t *testing.T) {
	w := rig.New(t).WithHome("Zoë's home")
	w.Adopt()
	w.Write("~/.aws/credentials", "x")
	w.Write("my app/.env", "x")
	w.Write("config/.env", "x")
	p := plan(w, Request{})
	for output, want := range map[string]string{
		"panic: httptest: failed to listen on a port: listen tcp6 [::1]:0: listen: operation not permitted": "network: true",
		"    self.socket.bind(self.server_address)\nPermissionError: [Errno 1] Operation not permitted":     "network: true",
		"go: mkdir " + w.Path("~/go/pkg/mod/cache") + ": read-only file system":                             "network: true",
		"/usr/bin/touch: cannot touch '/opt/x': Read-only file system":                                      "/opt/x",
		"Error: EACCES: permission denied, open '.env'":                                                     "config/.env",
		"touch: cannot touch " + w.Path("~/notes") + ": Read-only file system":                              w.Path("~/notes"),
		"cat: " + w.Path("~/.aws/credentials") + ": No such file or directory":                              "MCP_GROK_READABLE",
		"open " + w.Path("my app/.env") + ": permission denied":                                             "my app/.env",
		"--- FAIL: TestDenied: want permission denied, got nil":                                             "",
		"dial tcp 127.0.0.1:5432: connect: connection refused":                                              "",
		"sh: ./run.sh: Permission denied":                                                                   "",
		"open testdata/x: no such file or directory":                                                        "",
		"--- PASS: TestEPERMOnConnect\nFAIL: TestKeepErmine in socket_test.go":                              "",
	} {
		if got := p.Explain(output); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

func TestPruneCaches(t *testing.T) {
	w := newWorld(t)
	var caches []string
	for _, project := range []string{"~/old", "~/new"} {
		p := plan(w.In(project), Request{})
		h, err := p.Prepare(t.Context())
		w.Check(err)
		w.Check(h.Close())
		w.Write(filepath.Join(p.cache, "entry"), "")
		caches = append(caches, p.cache)
	}
	w.Check(os.Chtimes(caches[0], time.Time{}, time.Now().Add(-2*time.Hour)))
	w.Check(PruneCaches(time.Hour))
	if diff := cmp.Diff(caches[1:], append(children(cachesDir()), children(sessionsDir())...)); diff != "" {
		t.Error(diff)
	}
}
