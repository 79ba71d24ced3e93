package opencode

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"agent-intercom/internal/host"
)

// toolPrefix starts OpenCode's names for the tools of our server.
const toolPrefix = host.Product + "_"

// message is a line from the plugin: one of OpenCode's events, a call of one of its hooks, or what its window shows.
type message struct {
	Type string
	// Number is set if the plugin waits for an answer.
	Number    int
	SessionID string
	Info      sessionInfo
	Text      string
	Typed     bool
	// ID names a dialog when it opens, and RequestID when it closes with Reply.
	ID, RequestID, Reply string
	Status               struct{ Type string }
	Error                struct {
		Name string
		Data struct{ Message string }
	}

	// Tool is a name in a tool's hooks, and an object in the events of a dialog.
	Tool   json.RawMessage
	CallID string
	Args   json.RawMessage

	// Look is the number of the order that this report of the screen answers, if any.
	Look   int
	Route  string
	Picked picks
}

// sessionInfo is a conversation, as OpenCode describes it.
type sessionInfo struct {
	ID, ParentID, Title string
	// Agent is that of the latest prompt.
	Agent string
}

// picks are what the user has chosen in the window for the next prompt.
type picks struct {
	Agent   string    `json:"agent,omitempty"`
	Model   modelName `json:"model,omitzero"`
	Variant string    `json:"variant,omitempty"`
}

type modelName struct {
	Provider string `json:"providerID"`
	ID       string `json:"modelID"`
}

// order is a line to the plugin: the answer to a message, a request to report the screen, or a prompt to submit.
type order struct {
	Number int             `json:"number,omitempty"`
	Answer json.RawMessage `json:"answer,omitempty"`
	Look   int             `json:"look,omitempty"`
	Prompt *prompt         `json:"prompt,omitempty"`
}

// Encode is the answer to one of the plugin's hooks. What is said at the end of a turn is submitted as a prompt instead.
func (Host) Encode(event host.Event, decision host.Decision) []byte {
	if !slices.Contains([]host.EventKind{host.BeforeTool, host.AfterTool, host.TurnEnding}, event.Kind) {
		return nil
	}
	data, _ := json.Marshal(struct { // Strings always marshal.
		Refuse string `json:"refuse,omitempty"`
		Say    string `json:"say,omitempty"`
	}{decision.Refuse, decision.Say})
	return data
}

type prompt struct {
	// Session is empty for a new one.
	Session string `json:"session,omitempty"`
	Text    string `json:"text"`
	picks
}

// title is empty while the session has only the name that OpenCode makes from the time.
func (i sessionInfo) title() string {
	if strings.HasPrefix(i.Title, "New session - ") {
		return ""
	}
	return i.Title
}

func (m message) tool(cwd string) host.Tool {
	tool := host.Tool{CallID: m.CallID}
	var args struct{ FilePath, PatchText string }
	_ = json.Unmarshal(m.Tool, &tool.Name)
	_ = json.Unmarshal(m.Args, &args) // OpenCode refuses a call with arguments of the wrong type.
	if ours, found := strings.CutPrefix(tool.Name, toolPrefix); found {
		tool.Ours = ours
	}
	switch {
	case tool.Name == "apply_patch":
		tool.Writes = host.PatchPaths(cwd, args.PatchText)
	case args.FilePath == "":
	case tool.Name == "read":
		tool.Reads, tool.ReadOnly = []string{host.Absolute(cwd, args.FilePath)}, true
	case tool.Name == "write" || tool.Name == "edit":
		tool.Writes = []string{host.Absolute(cwd, args.FilePath)}
	}
	return tool
}

// ending is the event with which a turn that has met this error ends.
func (m message) ending() host.Event {
	if m.Error.Name == "MessageAbortedError" {
		return host.Event{Kind: host.TurnInterrupted}
	}
	return host.Event{Kind: host.TurnFailed, Text: cmp.Or(m.Error.Data.Message, m.Error.Name)}
}
