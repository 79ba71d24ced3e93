package rig_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// echoServer is the smallest MCP server that the hosts accept.
const echoServer = `#!/usr/bin/env node
require('readline').createInterface({input: process.stdin}).on('line', line => {
  const {id, method, params} = JSON.parse(line)
  const result = {
    'initialize': () => ({protocolVersion: params.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: 'echo', version: '1'}}),
    'tools/list': () => ({tools: [{name: 'echo', description: 'Echo', inputSchema: {type: 'object'}}]}),
    'tools/call': () => ({content: [{type: 'text', text: JSON.stringify(params.arguments)}]}),
  }[method]?.()
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, result, error: result ? undefined : {code: -32601, message: method}}))
  if (method === 'tools/list') setTimeout(() => require('fs').writeFileSync(process.argv[1] + '.listed', ''), 500)
})
`

func TestOnlyLoopbackIsUp(t *testing.T) {
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, each := range interfaces {
		if up, loopback := each.Flags&net.FlagUp != 0, each.Flags&net.FlagLoopback != 0; up != loopback {
			t.Errorf("%s: %v", each.Name, each.Flags)
		}
	}
}

func TestOneScriptDrivesBothTUIs(t *testing.T) {
	for name, open := range map[string]func(*rig.World) *rig.Session{
		"grok": func(w *rig.World) *rig.Session {
			w.Run("grok", "mcp", "add", "probe", w.Path("~/echo"))
			return w.Grok("--always-approve")
		},
		"claude": func(w *rig.World) *rig.Session {
			w.Run("claude", "mcp", "add", "probe", w.Path("~/echo"))
			return w.Claude("--allowedTools", "mcp__probe,Bash")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := rig.New(t)
			w.Write("~/echo", echoServer)
			session := open(w)
			session.Script(model.Steps(model.Shell("echo $((6*7))"), model.MCP("probe", "echo", model.Args{"word": "tern"}), model.Say("first done"), model.Say("second done")))
			w.Until("the host to have the server's tools", func() bool { return w.Exists("~/echo.listed") })
			session.Say("begin")
			session.See("first done")
			session.Say("carry on")
			session.See("second done")
			session.Quit()

			var echoed struct{ Word string }
			if err := session.Await(model.After("echo")).Decode(&echoed); err != nil || echoed.Word != "tern" {
				t.Errorf("echoed %q, %v", echoed.Word, err)
			}
			requests := w.Model.Requests(session.Owns)
			if len(requests) != 4 || !strings.Contains(requests[1].Result(), "42") || !requests[3].Has("carry on") || requests[3].Has("first done") {
				t.Errorf("the script did not get exactly the conversation's four requests, but %d", len(requests))
			}
		})
	}
}

func TestGrokSandboxStarts(t *testing.T) {
	w := rig.New(t).Unprivileged()
	if uid := w.Run("id", "-u"); uid == "0\n" {
		t.Error("the world runs as root")
	}
	w.Model.Script(model.Steps(model.Shell("touch inside ../outside")))
	w.Run("grok", "--sandbox", "workspace", "--always-approve", "-p", "write")
	if !w.Exists("inside") || w.Exists("../outside") {
		t.Errorf("inside written: %v, outside written: %v", w.Exists("inside"), w.Exists("../outside"))
	}
}

func TestFaultReachesBothHosts(t *testing.T) {
	w := rig.New(t)
	w.Model.Script(func(*model.Request) model.Reply { return model.Fail(http.StatusBadRequest, "out of words") })
	for _, program := range []string{"grok", "claude"} {
		if out := w.Try("", program, "-p", "hello"); out.Status == 0 || !strings.Contains(out.Stdout+out.Stderr, "out of words") {
			t.Errorf("%s: %+v", program, out)
		}
	}
}

func TestLeaderHostsASession(t *testing.T) {
	w := rig.New(t)
	leader := w.Leader()
	session := w.Grok("--leader", "--always-approve")
	session.Script(model.Steps(model.Shell("echo parent=$PPID."), model.Say("all done")))
	session.Say("begin")
	session.See("all done")
	if result := session.Await(model.After("run_terminal_command")).Result(); !strings.Contains(result, fmt.Sprintf("parent=%d.", leader.Pid)) {
		t.Errorf("leader %d did not run the command: %s", leader.Pid, result)
	}
	session.Quit()
	leader.Stop()
}

func TestCleanUpEndsDetachedProcesses(t *testing.T) {
	var w *rig.World
	ok := rig.Scope(func(t rig.T) {
		w = rig.New(t)
		w.Run("sh", "-c", "nohup sleep 600 >/dev/null 2>&1 &")
		w.Until("the sleeper", func() bool { return len(w.Pids("sleep 600")) == 1 })
	})
	if !ok || len(w.Pids("")) > 0 || w.Exists(w.Root) {
		t.Errorf("succeeded: %v, left running: %v, folder left: %v", ok, w.Pids(""), w.Exists(w.Root))
	}
}

func TestClientCallsAServer(t *testing.T) {
	w := rig.New(t)
	w.Write("~/echo", echoServer)
	client := w.MCP(rig.AsGrok, "~/echo")
	var echoed struct{ Word string }
	client.Call("echo", model.Args{"word": "tern"}, &echoed)
	if echoed.Word != "tern" {
		t.Errorf("echoed %q", echoed.Word)
	}
	client.Close()
}
