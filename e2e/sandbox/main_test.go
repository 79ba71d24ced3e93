// Package sandbox tests the limits as users meet them: through `agent-intercom sandbox`, `grant` and whole jobs.
// Every listener and secret here is one that the test made.
package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/host"
)

func TestMain(m *testing.M) { rig.Main(m) }

type user struct {
	*rig.World
	t *testing.T
}

func newUser(t *testing.T, variables ...string) user {
	t.Helper()
	t.Parallel()
	return user{rig.New(t).With(variables...), t}
}

func (u user) with(variables ...string) user { return user{u.With(variables...), u.t} }

func (u user) commit() {
	u.Run("sh", "-c", "git init -q && git add -A && git commit -q --allow-empty -m start")
}

// try runs a line of bash in the sandbox, and returns its exit status and all that it printed.
func (u user) try(line string, flags ...string) (int, string) {
	u.t.Helper()
	out := u.Try("", host.Product, append(append([]string{"sandbox"}, flags...), "--", line)...)
	return out.Status, out.Stdout + out.Stderr
}

func (u user) passes(line string, flags ...string) string {
	u.t.Helper()
	status, output := u.try(line, flags...)
	if status != 0 {
		u.t.Errorf("%s: exit status %d\n%s", line, status, output)
	}
	return output
}

func (u user) fails(line string, flags ...string) string {
	u.t.Helper()
	status, output := u.try(line, flags...)
	if status == 0 {
		u.t.Errorf("%s passed\n%s", line, output)
	}
	return output
}

// task calls run_task, with a worker that runs one command.
func (u user) task(command string, args model.Args) (r executor.Result) {
	u.t.Helper()
	u.Model.Script(model.Steps(model.Shell(command)))
	args["prompt"], args["cwd"] = "Make the test pass.", u.Project
	u.Check(json.Unmarshal([]byte(u.MCP("test", host.Product, "mcp").Try("run_task", args).Text), &r))
	return r
}

func (u user) ended(r executor.Result, cause worker.Cause, attempts int) {
	u.t.Helper()
	if r.Cause != cause || r.OK != (cause == "") || len(r.Attempts) != attempts {
		text, _ := json.Marshal(r)
		u.t.Errorf("want the cause %q after %d attempts, got %s", cause, attempts, text)
	}
}

// wrap puts a script before a real program on PATH. In the script, $real is that program.
func (u user) wrap(program, script string) user {
	u.t.Helper()
	path, err := exec.LookPath(program)
	u.Check(err)
	u.Write("~/wrappers/"+program, fmt.Sprintf("#!/bin/sh\nreal=%s\n%s\n", path, script))
	return u.with("PATH=" + u.Path("~/wrappers") + ":" + u.Getenv("PATH"))
}

// serve starts one of the user's own servers, and returns its port.
func (u user) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	u.t.Cleanup(server.Close)
	return server.URL[strings.LastIndex(server.URL, ":")+1:]
}

// get is a command that prints a URL's contents, by way of the proxy in the environment.
func get(url string) string {
	return fmt.Sprintf(`python3 -c 'import urllib.request as r; print(r.urlopen("%s").read().decode())'`, url)
}
