// Package worker is what the job loop knows of the agent that does a task. Each agent is a package below this one.
package worker

import (
	"context"
	"errors"

	"agent-intercom/executor/sandbox"
)

// Request is what a job asks of its worker.
type Request struct {
	SessionID string `json:"sessionId"`
	// Resume requires the session to exist. Without it, the session is resumed if it does and created if not.
	Resume bool `json:"resume,omitempty"`
	// Cwd is the folder of the task in the user's checkout.
	Cwd      string `json:"cwd"`
	ReadOnly bool   `json:"readOnly,omitempty"`
	Network  bool   `json:"network,omitempty"`
	Model    string `json:"model,omitempty"`    // empty for the worker's default
	MaxTurns int    `json:"maxTurns,omitempty"` // for each prompt; 0 for no limit

	MCPServers []MCPServer `json:"mcpServers,omitempty"`
	// Allow and Deny are permission rules, such as "Bash(git *)". Deny wins.
	// With any Allow rule, a call that needs approval and matches none is refused.
	Allow   []string `json:"allow,omitempty"`
	Deny    []string `json:"deny,omitempty"`
	MCPOnly bool     `json:"mcpOnly,omitempty"` // no tools but those of MCPServers
}

// Worker is an agent that has been made ready for one Request. Its JSON form describes it without any credential.
type Worker interface {
	// Needs is what its sandbox must provide.
	Needs() sandbox.Needs
	// Start starts it in a sandbox that has those needs, and opens its session. The context bounds only the start.
	Start(ctx context.Context, box *sandbox.Box, hooks Hooks) (Session, error)
}

// Hooks are a job's callbacks from a session.
type Hooks struct {
	// OnEvent is called in order, and the worker waits while it runs. Only a Silence comes from another goroutine.
	OnEvent func(Event)
	// OnQuestion answers the worker's question, and may take as long as it needs. Its context ends with the turn.
	// After an error, or without OnQuestion, the worker is told that there is no answer.
	OnQuestion func(ctx context.Context, questions []Question) (string, error)
	// MayWrite, if set, is asked before an edit tool changes files, with their absolute paths.
	// An error refuses the call, and is what the worker is told.
	MayWrite func(paths []string) error
}

// Session is a live worker. Its errors are a *Failure if their cause is known.
type Session interface {
	// Prompt sends text, whole and as text, and waits for the turn to end. The Turn holds what there is of it even with an error.
	// If ctx ends, the turn is cancelled and the error is ctx's cause.
	Prompt(ctx context.Context, text string) (Turn, error)
	// Interject gives a correction in the middle of a turn, and Prompt then returns only once it has been dealt with.
	// Between turns it returns ErrIdle.
	Interject(ctx context.Context, text string) error
	// Close ends the worker and all that it started. It may be called at any time, and more than once. The session can be resumed.
	Close() error
}

// ErrIdle says that no turn is running. Put the text into the next prompt.
var ErrIdle = errors.New("no turn is running")

// SandboxFailure gives the cause NoSandbox to an error that says why there is none, and returns any other as it is.
func SandboxFailure(err error) error {
	if unavailable, ok := errors.AsType[*sandbox.Unavailable](err); ok {
		return &Failure{Cause: NoSandbox, Detail: "The sandbox is unavailable: " + unavailable.Reason, Remedy: unavailable.Cure}
	}
	return err
}
