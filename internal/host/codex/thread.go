package codex

import "slices"

// thread is a conversation, as the daemon describes it.
type thread struct {
	ID, Name, Model string
	ParentThreadID  string
	// ThreadSource is "user" for a thread that a person opened.
	ThreadSource string
	// Ephemeral threads write titles, or hold a side conversation.
	Ephemeral bool
	Status    status
}

type status struct {
	Type        string // notLoaded, idle, active or systemError
	ActiveFlags []string
}

// turn is one turn of a thread. Its items are a summary: the user's prompt and the model's closing text, where it has them.
type turn struct {
	ID          string
	Status      string // inProgress, completed, interrupted or failed
	CompletedAt int64
	Items       []item
	Error       struct{ Message string }
}

type item struct{ Type, Text string }

// ended does not go by the status, since a turn whose end has been announced reads as interrupted until that end is stored.
func (t turn) ended() bool { return t.CompletedAt != 0 }

func (t turn) typed() bool {
	return slices.ContainsFunc(t.Items, func(i item) bool { return i.Type == "userMessage" })
}

func (t turn) closingText() string {
	for _, i := range slices.Backward(t.Items) {
		if i.Type == "agentMessage" {
			return i.Text
		}
	}
	return ""
}

// mcpServer is one of a thread's MCP servers.
type mcpServer struct {
	HTTPOrigin string
	ServerInfo struct{ Version string }
}

// threadQuery is the parameters of the requests about one thread.
type threadQuery struct {
	ThreadID   string `json:"threadId"`
	ServerName string `json:"serverName,omitempty"`
	Detail     string `json:"detail,omitempty"`
	Limit      int    `json:"limit,omitempty"`
}

func (c *client) loadedThreads() ([]string, error) {
	var answer struct{ Data []string }
	err := c.call("thread/loaded/list", struct{}{}, &answer)
	return answer.Data, err
}

func (c *client) thread(id string) (thread, error) {
	var answer struct{ Thread thread }
	err := c.call("thread/read", threadQuery{ThreadID: id}, &answer)
	return answer.Thread, err
}

// latestTurns are a thread's last two turns, the newer first. Codex refuses the question until a thread has had one.
func (c *client) latestTurns(id string) []turn {
	var answer struct{ Data []turn }
	_ = c.call("thread/turns/list", threadQuery{ThreadID: id, Limit: 2}, &answer)
	return answer.Data
}

// mcpServer is the zero value if the thread has no server of that name, or has gone.
func (c *client) mcpServer(id, name string) mcpServer {
	var answer struct{ Data []mcpServer }
	err := c.call("mcpServerStatus/list", threadQuery{ThreadID: id, ServerName: name, Detail: "toolsAndAuthOnly"}, &answer)
	if err != nil || len(answer.Data) == 0 {
		return mcpServer{}
	}
	return answer.Data[0]
}

// giveNotice starts a turn, or joins the running one. As a tool's output, the notice is not taken for the user's words,
// and the thread keeps its sandbox and its mode.
func (c *client) giveNotice(id, notice string) error {
	type toolOutput struct {
		Name   string `json:"name"`
		Output string `json:"output"`
	}
	return c.call("turn/start", struct {
		ThreadID   string     `json:"threadId"`
		Input      []item     `json:"input"`
		ToolOutput toolOutput `json:"toolOutput"`
	}{id, []item{}, toolOutput{"intercom_notice", notice}}, new(struct{}))
}
