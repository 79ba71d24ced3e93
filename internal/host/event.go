package host

import (
	"errors"
	"path/filepath"
)

// ErrHeadless means that a session ends with its turn, so there is nothing to wake.
var ErrHeadless = errors.New("the session is headless")

// Hooks is the host's side of the hook program.
type Hooks interface {
	// Decode reads the input of `hook`. It fails for input that is not from this host.
	Decode(input []byte) (Event, error)
	// Encode gives the hook's output, or nil where the host has no use for the decision.
	Encode(Event, Decision) []byte
	// Parent finds the session that started this `monitor` or `wait`, and the process with which the helper ends.
	// It fails if there is no such session, and with ErrHeadless if the helper would keep the host from exiting.
	Parent() (seat string, process Process, err error)
}

// EventKind is what has happened in a session.
type EventKind int

// The kinds of event. A host reports those that it can.
const (
	Ignored         EventKind = iota // nothing that we act on
	SessionStarted                   // a new, resumed or cleared conversation
	Compacted                        // the conversation was replaced by a summary
	PromptSubmitted                  // a prompt, typed or not, is about to reach the model
	BeforeTool                       // a tool call is about to run, and can be refused
	AfterTool                        // a tool call has run or failed
	DialogOpened                     // the turn waits for a person
	DialogClosed                     // the person has answered; the next tool event shows that too
	TurnEnding                       // the model has finished; Decision.Say keeps the turn going
	TurnFinished                     // the same, where the host cannot keep the turn going
	TurnFailed                       // the turn ended with an error
	TurnInterrupted                  // a person or the host stopped the turn
	SessionEnded                     // the conversation was closed
)

// Dialog is what a blocked turn waits at, in words that follow "blocked at".
type Dialog string

// The dialogs.
const (
	PermissionDialog Dialog = "a permission dialog"
	QuestionDialog   Dialog = "a question to its user"
	// MailDialog is the one that reading mail would open. We do not start a turn that would only wait there.
	MailDialog Dialog = "the approval that reading mail needs there, as in plan mode"
)

// Event is a hook's input, in the same form for every host.
type Event struct {
	Kind EventKind
	// Name is the host's own name for the event, for Encode.
	Name string
	// Seat is the Identity.Seat of the session.
	Seat string
	// Session is the host's id for the conversation, and Prompt its id for the prompt. Either may be empty.
	Session, Prompt string
	// Subagent means that the event is from a helper that the session started.
	Subagent bool
	// Typed means that a person wrote the prompt. At the end of a turn it means that one may have typed into the turn unreported.
	Typed bool
	// MailAsks means that the session is in a mode in which reading mail opens a dialog. It counts at the start, on a prompt and after a tool call.
	MailAsks bool
	// Continued means that a hook has already kept this turn from ending.
	Continued bool
	// Text is the prompt, the model's closing text, or the error of a failed turn.
	Text   string
	Dialog Dialog
	Tool   Tool
}

// Tool is a tool call. Its paths are absolute, but may hold links and "..": resolve them before comparing.
type Tool struct {
	// Name is the host's name for the tool, and CallID its id for this call.
	Name, CallID string
	// Ours is the tool's name in our own server, such as intercom_send, or empty for any other tool.
	Ours string
	// Reads are the files whose content the model is shown, Searches the folders or files that are listed or searched,
	// and Writes the files that an edit tool changes. A shell command has none of them.
	Reads, Searches, Writes []string
	// ReadOnly means that the call changes nothing, and looks at no file beyond Reads and Searches.
	ReadOnly bool
	// EndUnreported means that no AfterTool will follow. The call has ended by the session's next call, or with its turn.
	EndUnreported bool
	// Failed means that the call has run and failed.
	Failed bool
}

// Decision is a hook's answer. Its texts are our own words, never a peer's. The zero value says nothing.
type Decision struct {
	// Say is put before the model.
	Say string
	// Refuse stops a tool call or its dialog, and is the reason that the model is given. At a prompt, the user is given it.
	Refuse string
	// Approve lets a tool call run without a dialog.
	Approve bool
}

// Absolute gives a tool's path as Tool holds it. filepath.Join would remove a ".." that follows a link.
func Absolute(cwd, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return cwd + string(filepath.Separator) + path
}
