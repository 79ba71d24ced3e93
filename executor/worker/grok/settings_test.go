package grok

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"agent-intercom/e2e/rig"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
	grokhost "agent-intercom/internal/host/grok"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	w := newWorld(t)
	w.Write(rig.GrokConfig, "\uFEFF"+strings.ReplaceAll(w.Read(rig.GrokConfig), "\n", "\r\n"))
	w.prompt(w.start(worker.Request{}), "go")
	const clean = `{"mcpServers": {"b": {"url": "http://localhost"},` + "\r\n" + `"a": {"command": "serve"}, "off": {"command": "serve", "disabled": true}}}`
	utf16 := "\xFF\xFE" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, text := range []string{clean, "\uFEFF" + clean, utf16} {
		w.Write("servers.json", text)
		servers, err := worker.ReadMCPConfig(w.Path("servers.json"))
		w.Check(err)
		if diff := cmp.Diff([]worker.MCPServer{{Name: "a", Command: "serve"}, {Name: "b", URL: "http://localhost"}}, servers); diff != "" {
			t.Error(diff)
		}
	}
	for _, text := range []string{"", "{", `{"servers": {}}`} {
		w.Write("servers.json", text)
		if _, err := worker.ReadMCPConfig(w.Path("servers.json")); err == nil || !strings.Contains(err.Error(), "mcpServers") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestVariablesInAnMCPConfig(t *testing.T) {
	w := newWorld(t, `TOKEN=a"b`)
	w.Write("servers.json", `{"mcpServers": {"a": {"command": "${SERVER:-serve}", "args": ["${TOKEN}", "$TOKEN"]}}}`)
	servers, err := worker.ReadMCPConfig(w.Path("servers.json"))
	w.Check(err)
	if diff := cmp.Diff([]worker.MCPServer{{Name: "a", Command: "serve", Args: []string{`a"b`, "$TOKEN"}}}, servers); diff != "" {
		t.Error(diff)
	}
	w.Write("servers.json", `{"mcpServers": {"a": {"command": "${SERVER}"}}}`)
	if _, err := worker.ReadMCPConfig(w.Path("servers.json")); err == nil || !strings.Contains(err.Error(), "SERVER is not set") {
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
	grok, err := New(worker.Request{Cwd: w.Project})
	w.Check(err)
	for model, want := range map[string]string{"own": "http://localhost:1", "provided": "http://localhost:2", "other": "http://localhost:3"} {
		if got := grok.(*Worker).server(model); got != want {
			t.Errorf("%s is at %s", model, got)
		}
	}
}

func TestRefusedRequests(t *testing.T) {
	w := newWorld(t, "MCP_GROK_REVIEW_TOOLS=list_dir")
	for words, r := range map[string]worker.Request{
		"state":           {Cwd: w.Path("~/.grok/installed-plugins/p")},
		"MCP server":      {MCPOnly: true},
		"not a tool rule": {Deny: []string{"Shell(rm *)"}},
		"Bash(git *\" is": {Allow: []string{"Bash(git *"}},
		"in a name":       {MCPServers: []worker.MCPServer{{Name: "a.b", Command: "x"}}},
		"either":          {MCPServers: []worker.MCPServer{{Name: "a"}}},
		"http://":         {MCPServers: []worker.MCPServer{{Name: "a", URL: "localhost:1"}}},
		"read no file":    {ReadOnly: true},
	} {
		if _, err := New(r); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%+v: %v, want %q", r, err, words)
		}
	}
}

func TestPrintedPlanHasNoCredential(t *testing.T) {
	w := newWorld(t, "XAI_API_KEY=dummy", "HTTPS_PROXY=http://u:dummy@proxy", "MCP_GROK_KEEP_ENV=KEPT", "KEPT=dummy")
	grok, err := New(worker.Request{MCPServers: []worker.MCPServer{
		{Name: "a", Command: "serve", Args: []string{"--token=dummy"}, Env: map[string]string{"TOKEN": "dummy"}},
		{Name: "b", URL: "https://u:dummy@example.com/dummy?key=dummy", Headers: map[string]string{"Authorization": "dummy"}},
	}})
	w.Check(err)
	plan, err := sandbox.NewPlan(sandbox.Request{SessionID: uuid.NewString(), Cwd: w.Project, Needs: grok.Needs()})
	w.Check(err)
	printed, err := json.Marshal([]any{grok, plan})
	w.Check(err)
	expect.Has(t, string(printed), "XAI_API_KEY", "KEPT", "example.com")
	expect.Lacks(t, string(printed), "dummy")
	if w.Exists("~/.cache") {
		t.Error("planning wrote something")
	}
}

func TestStandingInstructions(t *testing.T) {
	w := newWorld(t)
	files := []string{"~/.grok/AGENTS.md", "~/.grok/rules/a.md", "~/.claude/CLAUDE.md", "CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".grok/rules/b.md", "app/AGENTS.md"}
	for _, file := range append(files, "~/.cursor/rules/off.md", "beside/AGENTS.md") {
		w.Write(file, "rule of "+file+"\n")
	}
	for _, dir := range []string{".grok", ".claude", "app/.agents"} {
		w.Write(dir+"/skills/"+filepath.Ext(dir)[1:]+"-skill/SKILL.md", "---\ndescription: skill of "+dir+"\n---\nSteps.\n")
	}
	w.Append(rig.GrokConfig, "\n[compat.cursor]\nrules = false\n")
	w.Write("~/.ssh/id", "dummy-secret\n")
	w.Check(os.Symlink(w.Path("~/.ssh/id"), w.Path("app/CLAUDE.md")))
	w.Check(os.Symlink("AGENTS.md", w.Path("AGENT.md")))
	hook := fmt.Sprintf(`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch %s"}]}]}}`, w.Path("app/hook-ran"))
	for _, file := range []string{".grok/hooks/h.json", ".claude/settings.json", "~/.grok/hooks/h.json"} {
		w.Write(file, hook)
	}
	w.gitInit()

	w.prompt(w.start(worker.Request{Cwd: "app"}), "go")
	text := w.lastRequest().Text()
	if diff := cmp.Diff(files, regexp.MustCompile(`\S+\.md`).FindAllString(strings.Join(regexp.MustCompile(`rule of \S+`).FindAllString(text, -1), " "), -1)); diff != "" {
		t.Error(diff)
	}
	expect.Has(t, text, "skill of .grok", "skill of .claude", "skill of app/.agents")
	expect.Lacks(t, text, "dummy-secret")
	if w.Exists("app/hook-ran") {
		t.Error("a hook ran")
	}
}

func TestUsersOptOutsHold(t *testing.T) {
	w := newWorld(t)
	a := w.logIn()
	a.settings = `{"writeback_enabled": true, "session_registry_enabled": true, "memory_enabled": true}`
	offered := func() []string {
		w.prompt(w.start(worker.Request{Network: true}), "go")
		return slices.DeleteFunc(w.lastRequest().Tools, func(tool string) bool {
			return tool != "spawn_subagent" && tool != "web_search" && !strings.Contains(tool, "memory")
		})
	}
	if tools := offered(); !slices.Contains(tools, "spawn_subagent") {
		t.Errorf("by default Grok has %v", tools)
	}
	w.Write(rig.GrokConfig, "disable_web_search = true\n"+w.Read(rig.GrokConfig)+"\n[subagents]\nenabled = false\n")
	if tools := offered(); len(tools) > 0 {
		t.Errorf("Grok still has %v", tools)
	}
	for _, call := range a.seen() {
		if !slices.Contains(modelCalls, call) {
			t.Errorf("the server got %s", call)
		}
	}
}

func TestReviewWithTheServersOtherFileTools(t *testing.T) {
	w := newWorld(t)
	w.logIn().settings = `{"file_toolset": "hashline"}`
	w.prompt(w.start(worker.Request{ReadOnly: true}), "Review.")
	expect.Has(t, strings.Join(w.lastRequest().Tools, " "), "hashline_read", "hashline_grep")
	expect.Lacks(t, strings.Join(w.lastRequest().Tools, " "), "edit", "terminal")
}

func TestGrokBehindAVersionManager(t *testing.T) {
	w := newWorld(t)
	w.Write("~/manager/run", fmt.Sprintf("#!/bin/sh\n[ \"${0##*/}\" = grok ] || { echo no such tool >&2; exit 1; }\nexec %s \"$@\"\n", grokhost.Executable()))
	w.Write("~/shims/.keep", "")
	w.Check(os.Symlink("../manager/run", w.Path("~/shims/grok")))
	t.Setenv("PATH", w.Path("~/shims")+":"+w.Getenv("PATH"))
	w.prompt(w.start(worker.Request{}), "go")
}

func TestCachedInputIsCounted(t *testing.T) {
	w := newWorld(t)
	w.serveModel(func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(reply, `data: {"id":"1","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":{"content":"Done."},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":1000,"completion_tokens":50,"total_tokens":1050,"prompt_tokens_details":{"cached_tokens":900}}}`+"\n\ndata: [DONE]\n\n")
	})
	turn := w.prompt(w.start(worker.Request{}), "go")
	used := w.events[slices.IndexFunc(w.events, func(e worker.Event) bool { return e.Kind == worker.Used })].Usage
	if *used != turn.Usage || used.TotalTokens != 1050 {
		t.Errorf("the call used %+v, and the turn %+v", *used, turn.Usage)
	}
}
