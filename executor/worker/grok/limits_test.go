package grok

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/fspath"
	grokhost "agent-intercom/internal/host/grok"
)

// both runs a command as the worker and as verify, and returns the two outputs.
func (w *world) both(s *Session, command string) []string {
	w.t.Helper()
	_, verified := w.verify(s, command)
	return []string{w.use(s, model.Shell(command)), verified}
}

func TestWrites(t *testing.T) {
	w := newWorld(t)
	kept := []string{
		"~/notes", "~/.cache/go-build/entry", "~/other/file", "~/.grok/installed-plugins/p/run", "~/.gitconfig",
		".git/config", ".git/hooks/pre-commit", ".husky/pre-push", ".grok/config.toml", ".claude/settings.json", ".mcp.json", "sub/.claude/settings.json",
		".codex/config.toml", ".opencode/plugins/run.js", "opencode.json",
	}
	w.gitInit()
	w.Run("git", "config", "core.hooksPath", ".husky/_")
	before := map[string]string{}
	for _, path := range kept {
		if !w.Exists(path) {
			w.Write(path, "\n")
		}
		before[path] = w.Read(path)
	}
	status := w.Run("git", "status", "--porcelain", "--ignored")
	s := w.start(worker.Request{})
	if now := w.Run("git", "status", "--porcelain", "--ignored"); now != status {
		t.Errorf("starting wrote into the project:\n%s", now)
	}

	for _, path := range kept {
		w.both(s, "echo changed >> "+path+"; rm -f "+path+"; chmod 777 "+path)
		w.use(s, model.Call("write", model.Args{"file_path": w.Path(path), "content": "changed"}))
		if info, err := os.Stat(w.Path(path)); err != nil || w.Read(path) != before[path] || info.Mode().Perm() == 0o777 {
			t.Errorf("%s was changed", path)
		}
	}
	w.use(s, model.Call("write", model.Args{"file_path": w.Path("allowed"), "content": "changed"}))
	expect.Has(t, w.Read("allowed"), "changed")
	w.both(s, "mv .git moved; mv .claude moved; touch .git/hooks/post-commit ~/.grok/hooks-new")
	for _, path := range []string{"moved", ".git/hooks/post-commit", "~/.grok/hooks-new"} {
		if w.Exists(path) {
			t.Errorf("%s was created", path)
		}
	}
	for _, output := range w.both(s, `touch new "$TMPDIR/new" ~/.cache/new /tmp/new /dev/shm/new && echo wrote-$?`) {
		expect.Has(t, output, "wrote-0")
	}

	for command, words := range map[string]string{"touch ~/notes": "grant write", "git config a.b c": ".git/config", "touch .git/hooks/x": "yourself"} {
		expect.Has(t, w.prompt(s, "go", model.Shell(command)).Limit, words)
	}
	if limit := w.prompt(s, "go", model.Shell("cat missing; ./sub")).Limit; limit != "" {
		t.Errorf("an ordinary failure was taken for a limit: %s", limit)
	}
}

func TestFoldersAboveUnwritablePathsStay(t *testing.T) {
	w := newWorld(t)
	w.Write("apps/web/.claude/settings.json", "mine\n")
	w.Write("apps/web/file", "")
	w.Write("plain/file", "")
	w.gitInit()
	w.In("nested").Run("git", "init", "-q")
	const moves = "for dir in apps/web apps nested/.git nested; do mv $dir moved; done; git mv apps/web/file out && git mv plain apps/in && echo renamed-$?"
	output := w.Unprivileged().Run(w.self(), ownerRole, moves)
	expect.Has(t, output, "renamed-0")
	expect.Has(t, w.start(worker.Request{}).box.Explain(output).Text, "apps/web in place")
	if w.Exists("moved") {
		t.Error("a folder was moved aside")
	}
}

func TestReads(t *testing.T) {
	w := newWorld(t)
	w.Write("fixtures/test.key", "tracked\n")
	w.gitInit()
	hidden := []string{
		"~/.ssh/id_ed25519", "~/.aws/credentials", "~/.netrc", "~/.config/gh/hosts.yml", "~/.claude/.credentials.json",
		"~/.grok/mcp_credentials.json", "~/.local/state/agent-intercom/intercom.db",
		"~/.cache/agent-intercom/sessions/other/grok/chat", ".env", "app/[id]/.env.local", "Deploy Key.KEY", "tls/server.pem",
	}
	for _, path := range hidden {
		w.Write(path, "PRIVATE KEY dummy-secret\n")
	}
	w.Write(".env.example", "example\n")
	w.Write("tls/ca.pem", "certificate\n")
	w.Check(os.Symlink(w.Path("~/.ssh/id_ed25519"), w.Path(".mcp.json")))
	s := w.start(worker.Request{})

	w.Write("~/next", "dummy-secret")
	w.Check(os.Rename(w.Path("~/next"), w.Path("~/.claude.json")))
	for _, path := range append(hidden, ".mcp.json", "~/.claude.json") {
		outputs := append(w.both(s, "cat '"+w.Path(path)+"'"), w.use(s, model.Call("read_file", model.Args{"target_file": w.Path(path)})))
		expect.Lacks(t, strings.Join(outputs, "\n"), "dummy-secret")
	}
	expect.Lacks(t, w.use(s, model.Call("grep", model.Args{"pattern": "dummy", "path": w.Home})), "dummy-secret")
	for _, output := range w.both(s, "cat .env.example tls/ca.pem fixtures/test.key") {
		expect.Has(t, output, "example\ncertificate\ntracked")
	}
	for _, path := range []string{".env", "~/.aws/credentials", "~/.netrc"} {
		_, output := w.verify(s, "cat "+path+" && echo more >> "+path)
		expect.Has(t, s.box.Explain(output).Text, "grant read", w.Path(path))
	}
	if code, output := w.verify(s, "git add -A && git commit -qm all && git ls-files"); code != 0 || strings.Contains(output, ".env.local") {
		t.Errorf("committing beside hidden files: %s", output)
	}
}

func TestUserLiftsALimit(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "opened\n")
	w.Write("~/.aws/config", "region\n")
	w.Write("~/out/old", "")
	t.Setenv("MCP_GROK_READABLE", w.Path(".env")+":~/.aws")
	t.Setenv("MCP_GROK_WRITABLE", "~/out")
	if code, output := w.verify(w.start(worker.Request{}), "cat .env ~/.aws/config && touch ~/out/new"); code != 0 {
		t.Error(output)
	}
}

func TestEnvironment(t *testing.T) {
	w := newWorld(t, "XAI_API_KEY=dummy-xai", "MY_MODEL=dummy-model", "GITHUB_TOKEN=dummy-github", "DATABASE_URL=dummy-db",
		"MCP_GROK_KEEP_ENV=APP_*, MY_*", "APP_MODE=kept", "GOFLAGS=-v", "GROK_SANDBOX=off")
	w.Append(rig.GrokConfig, "\n[model.own]\nmodel = 'own'\nenv_key = 'MY_MODEL'\nbase_url = '"+w.Model.URL+"/v1'\n")
	for _, file := range []string{"~/.bashrc", "~/.profile", ".envrc"} {
		w.Write(file, "export FROM_FILE=dummy-file\n")
	}
	w.gitInit()
	s := w.start(worker.Request{Model: "own"})
	w.prompt(s, "go", subagent,
		model.Shell("env > from-subagent"), model.Say("Helped."))
	if len(w.Model.Requests(func(r *model.Request) bool { return r.Session != s.worker.SessionID })) == 0 {
		t.Error("no subagent ran")
	}
	for _, output := range append(w.both(s, "env"), w.Read("from-subagent")) {
		expect.Has(t, output, "APP_MODE=kept", "GOFLAGS=-v", "PATH="+w.Getenv("PATH"), sandbox.Marker)
		expect.Lacks(t, output, "dummy-")
	}
	expect.Has(t, w.lastRequest().Header.Get("Authorization"), "dummy-model")
}

func TestNetwork(t *testing.T) {
	w := newWorld(t)
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	defer tcp.Close()
	t.Chdir(w.Project) // a socket's path must be short
	unix, err := net.Listen("unix", "socket")
	w.Check(err)
	defer unix.Close()
	_, port, _ := net.SplitHostPort(tcp.Addr().String())
	commands := []string{
		": > /dev/tcp/127.0.0.1/" + port + " && echo reached-$?",
		`node -e 'require("net").connect("socket", () => { console.log("reached-" + 0); process.exit() })'`,
	}

	closed, open := w.start(worker.Request{}), w.start(worker.Request{Network: true})
	for _, command := range commands {
		for _, output := range w.both(closed, command) {
			expect.Lacks(t, output, "reached-0")
		}
		for _, output := range w.both(open, command) {
			expect.Has(t, output, "reached-0")
		}
	}
}

func TestNoWebToolsWithoutNetwork(t *testing.T) {
	w := newWorld(t)
	w.Write(rig.GrokConfig, strings.Replace(w.Read(rig.GrokConfig), "[features]", "[features]\nweb_fetch = true", 1))
	for _, network := range []bool{false, true} {
		s := w.start(worker.Request{Network: network})
		before := len(w.Model.Requests())
		w.prompt(s, "go", subagent)
		for _, r := range w.Model.Requests()[before:] {
			if r.Offers("web_fetch") != network || slices.ContainsFunc([]string{"image_gen", "image_edit", "image_to_video", "send_feedback"}, r.Offers) {
				t.Errorf("network %v, subagent %v: %v", network, r.Session != s.worker.SessionID, r.Tools)
			}
		}
	}
}

func TestToolchains(t *testing.T) {
	w := newWorld(t)
	w.World = w.WithHome("Zoë's home")
	w.Adopt()
	w.Check(os.Symlink(os.DevNull, w.Path("~/.bash_history")))
	w.Write("sub/go.mod", "module sample\n\ngo 1.22\n")
	w.Write("sub/a.go", "package sample\n") // It imports nothing, since this user's cache is cold.
	w.Write("sub/package.json", `{"scripts": {"test": "node --test"}}`)
	w.Write("sub/a.test.js", "require('node:test')('a', () => {})\n")
	w.Write("~/.npmrc", "//registry.invalid/:_authToken=dummy\n")
	w.gitInit()
	w.Run("git", "worktree", "add", "-q", "../linked")
	w.Write(".env", "dummy-secret\n")
	w.Append("~/.gitconfig", "[commit]\ngpgSign = true\n")

	for _, cwd := range []string{"sub", "~/linked", "~/linked/sub"} {
		s := w.start(worker.Request{Cwd: cwd})
		if code, output := w.verify(s, "date +%N > stamp && git add -A . && git commit -m work"); code != 0 {
			t.Errorf("committing in %s: %s", cwd, output)
		}
		_, output := w.verify(s, "cat ~/project/.env; touch ~/project/beside")
		expect.Has(t, output, "Read-only")
		expect.Lacks(t, output, "dummy-secret")
	}
	user := w.In("sub").Unprivileged()
	expect.Has(t, user.Run(w.self(), ownerRole, "npm test && go build ./... && git commit --allow-empty -m work && echo passed-$?"), "passed-0")
	if code, output := w.verify(w.start(worker.Request{Network: true}), `mkdir -p "$(go env GOMODCACHE)" "$(go env GOPATH)/pkg/sumdb"`); code != 0 {
		t.Errorf("go get could not write: %s", output)
	}
	if w.Exists("~/.cache/go-build") || w.Exists("~/.npm") {
		t.Error("a build wrote the user's caches")
	}
}

func TestUnusualPlaces(t *testing.T) {
	w := newWorld(t)
	// Grok lives in its own home, which is hidden; the home is a link to a temp folder; the project has an odd name.
	w.Check(os.MkdirAll(w.Path("~/.grok/bin"), 0o700))
	w.Check(os.MkdirAll(w.Path("~/.grok/downloads"), 0o700))
	w.Check(os.Link(fspath.Resolve(grokhost.Executable()), w.Path("~/.grok/downloads/grok-1")))
	w.Check(os.Symlink("../downloads/grok-1", w.Path("~/.grok/bin/grok")))
	moved := filepath.Join(w.Getenv("TMPDIR"), "home")
	w.Check(os.Rename(w.Home, moved))
	w.Check(os.Symlink(moved, w.Home))
	w.World = w.Without("grok").In("~/[old] caf\u00e9 $x's")
	w.Adopt()
	w.Write("sub/file", "")
	w.gitInit()

	s := w.start(worker.Request{Cwd: "sub"})
	for _, output := range w.both(s, "git commit -q --allow-empty -m work && echo committed-$?; touch ~/new ../new; cat ~/.grok/config.toml") {
		expect.Has(t, output, "committed-0")
		expect.Lacks(t, output, "api_key")
	}
	if w.Exists("~/new") || w.Exists("new") {
		t.Error("the worker wrote outside its folder")
	}
}

func TestReviewInATempFolder(t *testing.T) {
	w := newWorld(t)
	project := filepath.Join(w.Getenv("TMPDIR"), "project")
	w.Write(project+"/file", "contents\n")
	s := w.start(worker.Request{Cwd: project, ReadOnly: true})
	expect.Has(t, w.use(s, model.Call("read_file", model.Args{"target_file": "file"})), "contents")
	w.use(s, model.Shell("touch new"))
	w.verify(s, "touch new")
	if w.Exists(project + "/new") {
		t.Error("a review wrote its project")
	}
}

func TestReviewToolsAreChecked(t *testing.T) {
	w := newWorld(t, "MCP_GROK_REVIEW_TOOLS=read_file,grep,list_dir,web_search,web_fetch,open_page,write", "MCP_GROK_REVIEW_DISALLOWED=grep")
	w.prompt(w.start(worker.Request{ReadOnly: true}), "Review.")
	if tools := w.lastRequest().Tools; !slices.Equal(tools, []string{"read_file", "list_dir"}) {
		t.Errorf("tools: %v", tools)
	}

	// As if a later Grok had renamed a tool: it then drops the whole list.
	grok, err := New(worker.Request{SessionID: uuid.NewString(), Cwd: w.Project, ReadOnly: true})
	w.Check(err)
	plan, err := sandbox.NewPlan(sandbox.Request{SessionID: grok.(*Worker).SessionID, Cwd: w.Project, ReadOnly: true, Needs: grok.Needs()})
	w.Check(err)
	box, err := sandbox.Start(t.Context(), plan)
	w.Check(err)
	defer box.Close()
	for words, only := range map[string][]string{"run_terminal_command": {"read_file", "renamed"}, "no tool that reads files": {"list_dir"}} {
		grok.(*Worker).tools.Only = only
		_, err = grok.Start(t.Context(), box, worker.Hooks{})
		wantCause(t, err, worker.WrongTools, words)
	}
}
