// Package shell tests what a person runs: the commands, the worker, the dashboard, doctor and the demo.
package shell

import (
	"encoding/json"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

func TestMain(m *testing.M) { rig.Main(m) }

type args = model.Args

// person is the user tester, at a shell.
type person struct {
	*rig.World
	t *testing.T
}

func newPerson(t *testing.T) person {
	t.Helper()
	t.Parallel()
	return person{rig.New(t), t}
}

func (p person) with(variables ...string) person { return person{p.With(variables...), p.t} }

func (p person) without(programs ...string) person { return person{p.Without(programs...), p.t} }

func (p person) withoutHosts() person { return p.without("grok", "claude", "codex", "opencode") }

func (p person) run(words ...string) string {
	p.t.Helper()
	return p.Run(host.Product, words...)
}

// fails runs a command that must end with this status, and returns its standard error.
func (p person) fails(status int, words ...string) string {
	p.t.Helper()
	out := p.Try("", host.Product, words...)
	if out.Status != status || out.Stderr == "" {
		p.t.Fatalf("%q: want status %d and a reason, got %+v", words, status, out)
	}
	return out.Stderr
}

func decoded[T any](p person, words ...string) (result T) {
	p.t.Helper()
	p.Check(json.Unmarshal([]byte(p.Try("", host.Product, append(words, "--json")...).Stdout), &result))
	return result
}

// start runs a command in the background, with its output in a file. The function that it returns waits for its status.
func (p person) start(output string, words ...string) (wait func() int) {
	p.t.Helper()
	p.Write(output, "")
	cmd := p.Command("sh", append([]string{"-c", `exec "$@" >>"$0" 2>&1`, output, host.Product}, words...)...)
	p.Check(cmd.Start())
	return func() int {
		_ = cmd.Wait() // The status says it.
		return cmd.ProcessState.ExitCode()
	}
}

// agent is a session of a plain MCP client.
type agent struct{ *rig.Client }

func (p person) agent(name string) agent {
	p.t.Helper()
	return agent{p.With("AGENT_INTERCOM_SESSION_NAME="+name).MCP("test", host.Product, "mcp")}
}

func (a agent) send(to, text string, more ...string) string {
	message := args{"to": to, "message": text}
	for i := 0; i < len(more); i += 2 {
		message[more[i]] = more[i+1]
	}
	var sent tools.Sent
	a.Call("intercom_send", message, &sent)
	return sent.MessageID
}

func (a agent) mail() []tools.Entry {
	var pending tools.Pending
	a.Call("intercom_pending", args{"mark_read": true, "wait_ms": 60_000}, &pending)
	return pending.Unread
}

func (a agent) status() (status tools.Status) {
	a.Call("intercom_status", nil, &status)
	return status
}
