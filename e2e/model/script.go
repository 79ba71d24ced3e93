package model

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/codex"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/host/opencode"
)

// Script answers a request. Sessions call it concurrently, and it may block to keep one busy.
type Script func(*Request) Reply

// Reply is text, tool calls or both, or else an HTTP fault.
type Reply struct {
	Text   string
	Calls  []ToolCall
	Finish string        // replaces the stop reason, in the protocol's own words
	Delay  time.Duration // before the first byte
	Status int           // when set, the HTTP status of an error whose message is Text
}

// ToolCall calls one of the host's functions or, when Server is set, a tool of that MCP server.
type ToolCall struct {
	Server string
	Name   string
	Args   any
}

// Args are a tool's arguments, where a struct is not worth declaring.
type Args map[string]any

// Say ends the turn with text.
func Say(text string) Reply { return Reply{Text: text} }

// Fail answers with an HTTP error.
func Fail(status int, message string) Reply { return Reply{Status: status, Text: message} }

// Call calls one of the host's own functions.
func Call(name string, args any) Reply { return MCP("", name, args) }

// MCP calls a tool of an MCP server, in the way of whichever host is asking.
func MCP(server, tool string, args any) Reply {
	if args == nil {
		args = Args{}
	}
	return Reply{Calls: []ToolCall{{Server: server, Name: tool, Args: args}}}
}

// Intercom calls a tool of the agent-intercom server.
func Intercom(tool string, args any) Reply { return MCP(host.Product, tool, args) }

// Shell runs a command with the shell tool of whichever host is asking.
func Shell(command string) Reply {
	return Call(grokShell, Args{"command": command, "description": "Run a command"})
}

// Patch calls Codex's apply_patch, which takes plain text. The lines go between the patch's first and last line.
func Patch(lines ...string) Reply {
	return Call("apply_patch", freeform("*** Begin Patch\n"+strings.Join(lines, "\n")+"\n*** End Patch\n"))
}

// Steps gives the replies in order, one to a request, and then says "ok".
func Steps(replies ...Reply) Script {
	var taken atomic.Int64
	return func(*Request) Reply {
		if n := int(taken.Add(1)); n <= len(replies) {
			return replies[n-1]
		}
		return Say("ok")
	}
}

// Saw matches the requests that have text in what is new.
func Saw(text string) func(*Request) bool {
	return func(r *Request) bool { return r.Has(text) }
}

// After matches the requests that carry the result of a tool, named as Called names it.
func After(tool string) func(*Request) bool {
	return func(r *Request) bool { return r.Called() == tool }
}

const (
	grokShell   = "run_terminal_command"
	grokUseTool = "use_tool"
)

type useTool struct {
	Name  string `json:"tool_name"`
	Input any    `json:"tool_input"`
}

// function returns the name and the JSON arguments under which the asking host knows the call.
func (c ToolCall) function(r *Request) (name, args string) {
	name, input := c.Name, c.Args
	switch {
	case r.Host == grok.Kind && c.Server != "":
		name, input = grokUseTool, useTool{c.Server + "__" + c.Name, c.Args}
	case r.Host == opencode.Kind && c.Server != "":
		name = c.Server + "_" + c.Name
	case r.Host == codex.Kind && c.Server != "":
		name = "mcp__" + strings.ReplaceAll(c.Server, "-", "_") + "__" + c.Name
	case c.Server != "":
		// A server that the user added has a shorter name than a plugin's. Deferred tools are named only in the text.
		name = "mcp__" + c.Server + "__" + c.Name
		if !r.Offers(name) && !strings.Contains(r.Text(), "\n"+name) {
			name = fmt.Sprintf("mcp__plugin_%s_%s__%s", host.Product, c.Server, c.Name)
		}
	case r.Host == claude.Kind && name == grokShell:
		name = "Bash"
	case r.Host == opencode.Kind && name == grokShell:
		name = "bash"
	case r.Host == codex.Kind && name == grokShell:
		name, input = "exec_command", Args{"cmd": c.Args.(Args)["command"]}
	}
	return name, encode(input)
}

func (c ToolCall) shortName() string {
	name := c.Name
	var wrapped useTool
	if name == grokUseTool && json.Unmarshal([]byte(encode(c.Args)), &wrapped) == nil {
		name = wrapped.Name
	}
	parts := strings.Split(name, "__")
	return strings.TrimPrefix(parts[len(parts)-1], host.Product+"_") // OpenCode joins the names with one underscore.
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // a mistake in the script
	}
	return string(data)
}
