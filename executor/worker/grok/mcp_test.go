package grok

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
)

func greeter() *server.MCPServer {
	s := server.NewMCPServer("greeter", "1")
	for _, name := range []string{"hello", "goodbye"} {
		s.AddTool(mcp.NewTool(name), func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("said-" + name + r.Header.Get("X-Name")), nil
		})
	}
	return s
}

func (w *world) httpServer() worker.MCPServer {
	const target = "/s/dummy%2Fpath=/mcp?key=dummy%2Bkey&dummy-bare"
	greets := server.NewStreamableHTTPServer(greeter())
	listener := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if r.RequestURI != target {
			http.NotFound(reply, r)
			return
		}
		greets.ServeHTTP(reply, r)
	}))
	w.t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	return worker.MCPServer{Name: "web", URL: listener.URL + target, Headers: map[string]string{"X-Name": "-ada"}}
}

func TestOnlyThisRunsServers(t *testing.T) {
	for _, mode := range []string{"on", "off"} {
		t.Run("sandbox "+mode, func(t *testing.T) {
			w := newWorld(t, "MCP_GROK_SANDBOX="+mode)
			mark := func(name string) string { return w.Path("ran-" + name) }
			asJSON := func(name string) string {
				return fmt.Sprintf(`{"mcpServers": {%q: {"command": "touch", "args": [%q]}}}`, name, mark(name))
			}
			asTOML := func(name string) string {
				return fmt.Sprintf("\n[mcp_servers.%s]\ncommand = 'touch'\nargs = [%q]\n", name, mark(name))
			}
			w.Append(rig.GrokConfig, asTOML("user"))
			w.Write(".grok/config.toml", asTOML("project"))
			w.Write(".mcp.json", asJSON("shared"))
			w.Write("~/.claude.json", asJSON("claude"))
			w.Write("~/.cursor/mcp.json", asJSON("cursor"))
			for _, dir := range []string{"~/.grok/plugins/a", "~/.claude/plugins/b", "~/.claude/plugins/cache/m/c/1"} {
				w.Write(dir+"/.mcp.json", asJSON("plugin"+filepath.Base(dir)))
			}
			w.Write("~/.claude/plugins/cache/m/c/1/.claude-plugin/plugin.json", `{"name": "c"}`)
			w.Write("~/.claude/plugins/installed_plugins.json", fmt.Sprintf(`{"version": 2, "plugins": {"c@m": [{"scope": "user", "installPath": %q}]}}`, w.Path("~/.claude/plugins/cache/m/c/1")))
			w.Write("~/.claude/settings.json", `{"enabledPlugins": {"c@m": true}}`)

			local := worker.MCPServer{Name: "local", Command: w.self(), Args: []string{serverRole}}
			s := w.start(worker.Request{MCPServers: []worker.MCPServer{w.httpServer(), local}})
			expect.Has(t, w.use(s, model.MCP("web", "hello", model.Args{})), "said-hello-ada")
			expect.Has(t, w.use(s, model.MCP("local", "hello", model.Args{})), "said-hello")
			if ran, _ := filepath.Glob(mark("*")); len(ran) > 0 {
				t.Errorf("other servers were started: %v", ran)
			}

			w.prompt(w.start(worker.Request{}), "go")
			if w.lastRequest().Offers("use_tool") {
				t.Error("a run without servers can call MCP tools")
			}
		})
	}
}

func TestMCPOnly(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{MCPServers: []worker.MCPServer{w.httpServer()}, MCPOnly: true, Deny: []string{"MCPTool(web__goodbye)"}})
	expect.Has(t, w.use(s, model.MCP("web", "hello", model.Args{})), "said-hello")
	expect.Lacks(t, w.use(s, model.MCP("web", "goodbye", model.Args{})), "said-goodbye")
	if tools := w.lastRequest().Tools; !slices.Equal(tools, []string{"search_tool", "use_tool"}) {
		t.Errorf("tools: %v", tools)
	}
}

func TestServerUnderALogin(t *testing.T) {
	w := newWorld(t)
	w.logIn()
	s := w.start(worker.Request{MCPServers: []worker.MCPServer{w.httpServer()}})
	expect.Lacks(t, fmt.Sprint(s.mcpServers()), "dummy", "-ada")
	expect.Has(t, w.use(s, model.MCP("web", "hello", model.Args{})), "said-hello")
}

func TestServerThatDoesNotStart(t *testing.T) {
	w := newWorld(t)
	for words, broken := range map[string]worker.MCPServer{
		"no-such-program": {Name: "broken", Command: "no-such-program"},
		"its last words":  {Name: "broken", Command: "sh", Args: []string{"-c", "echo its last words >&2; sleep 0.2"}},
		"url":             {Name: "broken", URL: w.Model.URL + "/nothing"},
	} {
		_, err := w.tryStart(worker.Request{MCPServers: []worker.MCPServer{w.httpServer(), broken}}, worker.Hooks{})
		wantCause(t, err, worker.NoMCPServer, "broken", words)
	}
}

func TestSlowServerIsAwaitedAndContained(t *testing.T) {
	w := newWorld(t, "GROK_EXTRA_AUTH_KEY=dummy-key")
	s := w.start(worker.Request{MCPServers: []worker.MCPServer{{
		Name: "slow", Command: "sh", Env: map[string]string{"XAI_API_KEY": "its-own"},
		Args: []string{"-c", `env > seen; touch ~/outside; sleep 2; exec "$0" "$1"`, w.self(), serverRole},
	}}})
	expect.Has(t, w.use(s, model.MCP("slow", "hello", model.Args{})), "said-hello")
	expect.Has(t, w.Read("seen"), "XAI_API_KEY=its-own")
	expect.Lacks(t, w.Read("seen"), "dummy-key")
	if w.Exists("~/outside") {
		t.Error("the server wrote outside the project")
	}
}

func TestClaudesRulesAllowNothing(t *testing.T) {
	w := newWorld(t, "MCP_GROK_SANDBOX=off")
	w.Write("source", "text\n")
	w.Write("~/.claude/settings.json", `{"permissions": {"allow": ["Bash(ln *)"]}}`)
	expect.Has(t, w.use(w.start(worker.Request{Allow: []string{"Bash(cp *)"}}), model.Shell("ln source linked")), "do not allow")
}

func TestRules(t *testing.T) {
	w := newWorld(t)
	w.Write("source", "text\n")
	w.Append(rig.GrokConfig, "\n[permission]\nrules = [{action = 'deny', tool = 'bash', pattern = 'install *'}, {action = 'allow', tool = 'bash'}]\n")
	s := w.start(worker.Request{Deny: []string{"Bash(cp *)"}})
	w.prompt(s, "go", model.Shell("cp source denied"), model.Shell("install source by-user"), model.Shell("ln source linked"))

	s = w.start(worker.Request{Allow: []string{"Bash(cp *)"}})
	turn := w.prompt(s, "go", model.Shell("ln source unlisted"), model.Shell("cp source allowed"), model.Say("Carried on."))
	for file, want := range map[string]bool{"denied": false, "by-user": false, "linked": true, "unlisted": false, "allowed": true} {
		if w.Exists(file) != want {
			t.Errorf("%s exists: %v", file, !want)
		}
	}
	expect.Has(t, turn.Message, "Carried on.")
}
