package jobs

import (
	"encoding/json"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/internal/expect"
)

// shape lists each path in a JSON value with the kind of what is there, as in "git.changedFiles.0:string".
func shape(path string, value any) (paths []string) {
	kind := "null"
	switch value := value.(type) {
	case map[string]any:
		kind = "object"
		for name, field := range value {
			paths = append(paths, shape(strings.TrimPrefix(path+"."+name, "."), field)...)
		}
	case []any:
		if kind = "array"; len(value) > 0 {
			paths = shape(path+".0", value[0])
		}
	case string:
		kind = "string"
	case float64:
		kind = "number"
	case bool:
		kind = "bool"
	}
	return append(paths, path+":"+kind)
}

// Every argument and every field here is one that mcp-grok-executor 0.3.0 has.
func TestAClientOfMCPGrokExecutorFindsItsFields(t *testing.T) {
	w := newProject(t)
	c := connect(t, w.With("MCP_GROK_CACHE_DIR= "+w.Path("~/records")+" ", "MCP_GROK_MODEL=scripted ", "MCP_GROK_TIMEOUT_SEC= 77"), "advisor")
	call := func(tool string, given args, fields string) (result args) {
		t.Helper()
		var value map[string]any
		c.Check(json.Unmarshal([]byte(c.Client.Try(tool, given).Text), &value))
		got := " " + strings.Join(shape("", value), " ") + " "
		for field := range strings.FieldsSeq(fields) {
			expect.Has(t, got, " "+field+" ")
		}
		return value
	}
	task := func(more args) args {
		more["prompt"], more["cwd"], more["max_turns"], more["timeout_sec"] = "Work.", c.Project, 9, 80
		return more
	}
	const single = `ok:bool mode:string durationMs:number cwd:string sessionId:string jobId:string summary:string stdout:string
		stderr:string logPath:string command.0:string authOk:bool usage.numTurns:number usage.totalTokens:number `

	auth := call("auth_status", nil, "ok:bool authPath:string message:string grokBin:string")
	expect.Equal(t, "settings", []any{auth["cacheDir"], auth["defaultTimeoutSec"]}, []any{c.Path("~/records"), 77.0})
	c.script(model.Shell(theAnswer))
	first := call("run_task", task(args{"verify_command": check, "max_fix_attempts": 1, "verify_timeout_sec": 80, "background": false}),
		`ok:bool status:string sessionId:string totalTokens:number durationMs:number
		attempts.0.type:string attempts.0.exitCode:number attempts.0.summary:string attempts.0.durationMs:number
		attempts.0.usage.numTurns:number attempts.0.usage.totalTokens:number
		git.isRepo:bool git.statusAfter:string git.changedFiles.0:string git.diff:string git.noChanges:bool
		verify.command:string verify.ran:bool verify.exitCode:number verify.output:string verify.attemptsUsed:number`)
	call("task_status", args{"job_id": first["jobId"], "include_log": true}, `ok:bool log:string job.id:string job.state:string job.mode:string
		job.prompt:string job.cwd:string job.startedAt:string job.finishedAt:string job.exitCode:number job.logPath:string job.sessionId:string`)
	call("task_status", nil, "jobs.0.id:string")
	call("review_task", task(args{"model": "scripted"}), single+"exitCode:number")
	call("continue_task", task(args{"session_id": first["sessionId"], "mutate": true}), single+"exitCode:number")

	c.script(endless)
	started := call("execute_task", task(args{"session_id": first["sessionId"], "background": true}), single+"exitCode:null")
	c.reachEndless()
	call("cancel_task", args{"job_id": started["jobId"]}, "ok:bool message:string")
	c.script(model.Say("NEEDS_ADVISOR: Which?"))
	call("run_task", task(args{}), "ok:bool question:string verify:null")
	call("run_task", task(args{}), "ok:bool error:string")
}
