package jobs

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/e2e/model"
	"agent-intercom/executor"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func TestRunFromAShell(t *testing.T) {
	w := newProject(t)
	const session = "0b0e7c1c-58c5-4f3e-9d5a-1f6f4d1f2a11"
	w.Model.Script(model.Steps(ask("Which?", "this", "that"), model.Shell(theAnswer), model.Say("\x1b]0;title\x07Done.")))
	asked := w.Try("\ufeffFrom standard input.", host.Product, "run", "--verify", "true\r\n"+check+"\r\n", "--session-id", session)
	expect.Equal(t, "status of a question", asked.Status, 3)
	expect.Has(t, asked.Stdout+asked.Stderr, "Question: Which?", "run --resume job-")
	w.Await(model.Saw("\nFrom standard input."))

	answered := w.Try("", host.Product, "run", "--resume", session, "--", "- this")
	expect.Equal(t, "status of success", answered.Status, 0)
	expect.Has(t, answered.Stderr, "[tool] run_terminal_command "+theAnswer, "[verify] passed")
	expect.Has(t, answered.Stdout, "completed", "Done.", " M answer.txt")
	expect.Lacks(t, answered.Stdout+answered.Stderr, "\x1b", "[question]")

	var jobs []executor.Job
	w.Check(json.Unmarshal([]byte(w.Run(host.Product, "jobs", "--json")), &jobs))
	name := jobs[0].Name()
	expect.Equal(t, "jobs show", w.Run(host.Product, "jobs", "show", name), answered.Stdout)
	expect.Has(t, w.Try("", host.Product, "jobs", "follow", name).Stderr, "[question] Which?", "[end] completed")
	expect.Has(t, w.Run(host.Product, "jobs", "diff", name), "-0\n+42\n")

	w.Model.Script(model.Steps(model.Shell("true"), done))
	failed := w.Try("", host.Product, "run", "--json", "--verify", "false", "--max-fix-attempts", "0", "Fail.")
	expect.Equal(t, "status of failure", failed.Status, 1)
	var kinds []string
	for line := range strings.Lines(failed.Stdout) {
		var event struct{ Type string }
		w.Check(json.Unmarshal([]byte(line), &event))
		kinds = append(kinds, event.Type)
	}
	kinds = slices.Compact(slices.DeleteFunc(kinds, func(kind string) bool { return kind == "step" }))
	expect.Equal(t, "events", kinds, []string{"start", "usage", "tool_call", "tool_result", "text", "usage", "verify", "end", "result"})

	expect.Has(t, w.Try("caf\xe9", host.Product, "run").Stderr, "not UTF-8")
	expect.Equal(t, "status of an empty --verify", w.Try("", host.Product, "run", "--verify", "", "Work.").Status, 2)
	expect.Equal(t, "status of flags that clash", w.Try("", host.Product, "run", "--isolate", "--resume", name, "Work.").Status, 2)
	w.Run(host.Product, "run", "--review", "Look.")
	expect.Has(t, w.Await(model.Saw("Look.")).NewText(), "+42", "read-only")
}

func TestAShellIsTheCallerOfItsJobs(t *testing.T) {
	c := newCaller(t)
	held, reached, release := c.hold()
	c.script(held, ask("Which?", "this", "that"), model.Shell(theAnswer+"; git commit -qam 'Find the answer'"))
	started := c.Run(host.Product, "run", "--background", "--verify", "touch report.txt", "Work.")
	name := strings.Fields(started)[0]
	expect.Has(t, started, "jobs follow "+name)
	c.Run(host.Product, "send", name, "Use tabs.")
	reached()

	refused := c.World.Try("", host.Product, "run", "--json", "More.")
	expect.Has(t, refused.Stdout, `{"type":"result","ok":false,"error":`, "is locked", "with --isolate")
	release()
	c.Await(model.Saw("Use tabs."))
	c.Until("the question to be mailed", func() bool { return strings.Contains(c.Run(host.Product, "inbox"), "Which?") })
	expect.Has(t, c.In("~/elsewhere").Run(host.Product, "run", "--resume", name, "This."), "completed", " Find the answer\n", "Written by verify: report.txt")
	c.awaitNoJobProcess()
	expect.Lacks(t, c.Run(host.Product, "inbox"), "completed")
	expect.Equal(t, "an ask to the ended job", c.World.Try("", host.Product, "ask", name, "Why?").Stderr,
		"agent-intercom: the job has stopped and will not read it; continue the job instead\n")

	c.Write("answer.txt", "edited since\n")
	expect.Has(t, c.World.Try("", host.Product, "jobs", "undo", "--json", name).Stdout, `"conflicts":["answer.txt"]`)
	expect.Has(t, c.World.Try("", host.Product, "run", "--resume", "job-nonesuch", "Go.").Stderr, "no job", "`jobs` lists them")
	c.Write(".gitignore", "node_modules\n")
	c.Write("node_modules/left-pad/index.js", "")
	c.script(model.Shell("rm -r node_modules/left-pad"))
	shown := c.Run(host.Product, "run", "Work.")
	expect.Has(t, shown, "modified node_modules/")
	expect.Lacks(t, shown, "changed nothing")
	c.script(model.Shell("touch run_task.go"))
	expect.Has(t, c.World.Try("", host.Product, "run", "--protect", "*.go", "Work.").Stdout, "changed: run_task.go.", "back with `jobs undo`.")
}

func TestAJobAnswersAShellWithCommands(t *testing.T) {
	c := newCaller(t)
	held, reached, release := c.hold()
	c.script(held, ask("Which?", "this", "that"))
	name := strings.Fields(c.Run(host.Product, "run", "--background", "Work."))[0]
	reached()
	expect.Has(t, c.Run(host.Product, "ask", name, "Can you use tabs?"), "Passed to Grok", "`jobs follow "+name+"`")
	release()
	c.Until("the question to be mailed", func() bool { return strings.Contains(c.Run(host.Product, "inbox"), "Which?") })
	expect.Has(t, c.Run(host.Product, "ask", name, "And short lines?"), "still waits", "`run --resume "+name+"`")
}

// The shell and the tools each word a stored remedy, and neither changes a name of the user's that looks like one of ours.
func TestRemediesLeaveTheUsersWordsAlone(t *testing.T) {
	c := newCaller(t)
	c.script(model.Shell("touch max_turns"))
	shown := c.World.Try("", host.Product, "run", "--protect", "max_turns", "Work.").Stdout
	expect.Has(t, shown, "from being created: max_turns.", "Error: Protected files were changed: max_turns. Take the changes back with `jobs undo`.\n")
	c.script(model.Shell("touch timeout_sec"))
	r := c.run("execute_task", args{"prompt": "Work.", "protect": []string{"timeout_sec"}})
	expect.Equal(t, "the tool's error", r.Error, "Protected files were changed: timeout_sec. Take the changes back with undo_task.")
	expect.Has(t, c.Run(host.Product, "jobs", "show", r.JobID), "changed: timeout_sec. Take the changes back with `jobs undo`.")
}

func TestCtrlCCancelsRun(t *testing.T) {
	c := newCaller(t)
	c.script(endless)
	cmd := c.Command(host.Product, "run", "Work.")
	c.Check(cmd.Start())
	c.reachEndless()
	c.Check(cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // The status says it.
	expect.Equal(t, "status", cmd.ProcessState.ExitCode(), 130)
	expect.Equal(t, "commands left", c.Pids("sleep 700"), nil)
}

func TestARunHasItsOwnMCPServers(t *testing.T) {
	w := newProject(t)
	docs := server.NewMCPServer("docs", "1")
	for _, name := range []string{"lookup", "erase"} {
		docs.AddTool(mcp.NewTool(name), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(name + " was called"), nil
		})
	}
	listener := httptest.NewServer(server.NewStreamableHTTPServer(docs))
	t.Cleanup(listener.Close)
	w.Write("~/mcp.json", `{"mcpServers":{"docs":{"type":"http","url":"`+listener.URL+`","headers":{"Authorization":"dummy-token"}}}}`)
	run := []string{"run", "--mcp-config", w.Path("~/mcp.json"), "--mcp-only", "--allow", "MCPTool(docs__*)", "--deny", "MCPTool(docs__erase)"}

	plan := w.Run(host.Product, append(run, "--dry-run")...)
	expect.Has(t, plan, `"sandboxed": true`, "docs__erase")
	expect.Lacks(t, plan, "dummy-token")
	expect.Equal(t, "jobs after a dry run", w.Run(host.Product, "jobs", "--json"), "[]\n")

	w.Model.Script(model.Steps(model.MCP("docs", "lookup", nil), model.MCP("docs", "erase", nil), model.Shell("touch written"), done, model.MCP("docs", "lookup", nil)))
	w.Run(host.Product, append(run, "Use the docs.")...)
	w.Run(host.Product, "run", "Another run.")
	lookups := w.Model.Requests(model.After("lookup"))
	expect.Has(t, lookups[0].Result(), "lookup was called")
	expect.Lacks(t, w.Await(model.After("erase")).Result()+lookups[1].Result(), "was called")
	if w.Exists("written") {
		t.Error("--mcp-only left the shell")
	}
}
