// Package tools serves the executor over MCP, with the names and fields of mcp-grok-executor.
package tools

import (
	"context"

	"agent-intercom/executor"
	"agent-intercom/internal/mcptool"
)

// Caller says who is calling: a peer's id and scope, or nothing if the session is not on the intercom.
type Caller func(context.Context) (id, scope string)

type tools struct {
	store  *executor.Store
	caller Caller
}

// Offer adds the executor's tools and resources to a server.
func Offer(server *mcptool.Server, store *executor.Store, caller Caller) {
	t := &tools{store, caller}
	server.Offer(t.set())
	t.offerResources(server)
}

type failure struct {
	OK    bool   `json:"ok"`
	Error string `json:"error"`
}

func (t *tools) set() *mcptool.Set {
	set := &mcptool.Set{Failure: func(err error) any { return failure{Error: explain(err)} }}
	mcptool.Add(set, mcptool.Spec{
		Name: "run_task", Effect: mcptool.Destroys, OpenWorld: true,
		Description: "Have Grok do a task in a sandbox, run verify_command, and send failures back for fixing. " +
			"Returns status (completed, failed, needs_advisor), the diff of what the task changed, and the verify output. " +
			"Answer a question with continue_task.",
	}, t.runTask)
	mcptool.Add(set, mcptool.Spec{
		Name: "execute_task", Effect: mcptool.Destroys, OpenWorld: true,
		Description: "run_task without a verify command.",
	}, t.executeTask)
	mcptool.Add(set, mcptool.Spec{
		Name: "review_task", Effect: mcptool.Reads, OpenWorld: true,
		Description: "Have Grok review or analyse, read-only. It is given the uncommitted diff.",
	}, t.reviewTask)
	mcptool.Add(set, mcptool.Spec{
		Name: "continue_task", Effect: mcptool.Destroys, OpenWorld: true,
		Description: "Answer a job's question, or follow up in its Grok session, under its verify command. " +
			"Without an id: your last task in cwd. Returns what run_task does.",
	}, t.continueTask)
	mcptool.Add(set, mcptool.Spec{
		Name: "task_status", Effect: mcptool.Reads,
		Description: "A job's state, result and log, or a page of its diff. Without job_id: recent jobs.",
	}, t.taskStatus)
	mcptool.Add(set, mcptool.Spec{
		Name: "cancel_task", Effect: mcptool.Destroys,
		Description: "Stop a job and all it started. Its changes stay.",
	}, t.cancelTask)
	mcptool.Add(set, mcptool.Spec{
		Name: "apply_task", Effect: mcptool.Destroys,
		Description: "Bring an isolated job's changes into the project, verified anew if that has changed. All or nothing.",
	}, t.applyTask)
	mcptool.Add(set, mcptool.Spec{
		Name: "undo_task", Effect: mcptool.Destroys,
		Description: "Put back the files and git state that a job changed, or discard an isolated job. Refuses if edited since.",
	}, t.undoTask)
	mcptool.Add(set, mcptool.Spec{
		Name: "auth_status", Effect: mcptool.Reads, OpenWorld: true,
		Description: "Ask Grok whether it is installed and logged in, and for its models.",
	}, t.authStatus)
	return set
}
