package rig

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// The names that the hosts give in clientInfo.
const (
	AsGrok   = "grok-shell-agent-intercom"
	AsClaude = "claude-code"
)

// Client speaks MCP to a server process over its stdio. It is safe for concurrent use.
type Client struct {
	Cmd          *exec.Cmd
	Instructions string

	w      *World
	stdin  io.WriteCloser
	exited chan struct{}

	mu            sync.Mutex
	lastID        int
	waiting       map[int]chan Frame
	notifications []Frame
}

// Frame is a JSON-RPC message from the server.
type Frame struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
	}
}

// object is a JSON object on its way to the server.
type object map[string]any

// MCP starts a server and initializes it under the given client name.
func (w *World) MCP(clientName, program string, args ...string) *Client {
	w.t.Helper()
	c := w.Serve(program, args...)
	c.Initialize(clientName)
	return c
}

// Serve starts a server and sends it nothing. Its stderr is shown if the test fails.
func (w *World) Serve(program string, args ...string) *Client {
	w.t.Helper()
	c := &Client{Cmd: w.Command(program, args...), w: w, exited: make(chan struct{}), waiting: map[int]chan Frame{}}
	stderr, err := os.CreateTemp(w.Root, "stderr")
	w.Check(err)
	defer stderr.Close()
	c.Cmd.Stderr = stderr
	c.stdin, err = c.Cmd.StdinPipe()
	w.Check(err)
	stdout, err := c.Cmd.StdoutPipe()
	w.Check(err)
	w.Check(c.Cmd.Start())
	go c.read(stdout)
	w.t.Cleanup(func() {
		if text, _ := os.ReadFile(stderr.Name()); w.t.Failed() && len(text) > 0 {
			w.t.Logf("stderr of %s:\n%s", c.Cmd, tail(string(text), 4000))
		}
	})
	return c
}

func (c *Client) read(stdout io.Reader) {
	defer close(c.exited)
	for lines := bufio.NewReader(stdout); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			_ = c.Cmd.Wait() // ProcessState says it
			return
		}
		var frame Frame
		if json.Unmarshal(line, &frame) != nil {
			_ = c.Cmd.Process.Kill() // fails whoever is waiting
			c.w.t.Logf("the server wrote a line that is not JSON-RPC: %s", line)
			continue
		}
		c.mu.Lock()
		if frame.Method != "" {
			c.notifications = append(c.notifications, frame)
		} else if reply, ok := c.waiting[frame.ID]; ok {
			delete(c.waiting, frame.ID)
			reply <- frame
		}
		c.mu.Unlock()
	}
}

// Initialize makes the handshake.
func (c *Client) Initialize(clientName string) {
	c.w.t.Helper()
	var result struct{ Instructions string }
	c.Request("initialize", object{
		"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": clientName, "version": "1"},
	}, &result)
	c.Instructions = result.Instructions
	c.write(object{"method": "notifications/initialized"})
}

// Request sends a request that must succeed, and reads its result into result unless that is nil.
func (c *Client) Request(method string, params, result any) {
	c.w.t.Helper()
	c.Send(method, params).decode(result)
}

// Tools returns the names of the server's tools.
func (c *Client) Tools() []string {
	c.w.t.Helper()
	var result struct{ Tools []struct{ Name string } }
	c.Request("tools/list", nil, &result)
	var names []string
	for _, tool := range result.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// Call calls a tool that must succeed, and reads its JSON text into result unless that is nil.
func (c *Client) Call(tool string, args, result any) {
	c.w.t.Helper()
	c.Start(tool, args).Into(result)
}

// Try calls a tool that may fail.
func (c *Client) Try(tool string, args any) ToolResult {
	c.w.t.Helper()
	return c.Start(tool, args).Result()
}

// Start calls a tool without waiting. As the hosts do, it asks for progress.
func (c *Client) Start(tool string, args any) *Pending {
	c.w.t.Helper()
	if args == nil {
		args = object{}
	}
	return c.Send("tools/call", object{"name": tool, "arguments": args, "_meta": object{"progressToken": tool}})
}

// Send sends a request without waiting.
func (c *Client) Send(method string, params any) *Pending {
	c.w.t.Helper()
	c.mu.Lock()
	c.lastID++
	p := &Pending{c: c, id: c.lastID, method: method, reply: make(chan Frame, 1)}
	c.waiting[p.id] = p.reply
	c.mu.Unlock()
	if params == nil {
		params = object{}
	}
	c.write(object{"id": p.id, "method": method, "params": params})
	return p
}

// write drops what a dead server cannot take: whoever waits for the reply learns of the death.
func (c *Client) write(message object) {
	c.w.t.Helper()
	message["jsonrpc"] = "2.0"
	line, err := json.Marshal(message)
	c.w.Check(err)
	_, _ = c.stdin.Write(append(line, '\n'))
}

// Notifications returns what the server has sent unasked.
func (c *Client) Notifications() []Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.notifications)
}

// Close closes the server's stdin and waits for it to exit.
func (c *Client) Close() {
	c.w.t.Helper()
	_ = c.stdin.Close()
	select {
	case <-c.exited:
	case <-time.After(c.w.Patience):
		c.w.t.Fatalf("%s outlived its stdin", c.Cmd)
	}
}

// Kill ends the server with SIGKILL and waits for it to go.
func (c *Client) Kill() {
	c.w.t.Helper()
	_ = c.Cmd.Process.Kill() // it may be gone
	c.Close()
}

// Pending is a request in flight.
type Pending struct {
	c      *Client
	id     int
	method string
	reply  chan Frame
}

// ToolResult is the result of a tool call.
type ToolResult struct {
	Text       string
	Structured json.RawMessage
	IsError    bool
}

// Done reports, without waiting, whether the reply has come.
func (p *Pending) Done() bool { return len(p.reply) > 0 }

// Cancel tells the server that the caller has given up.
func (p *Pending) Cancel() {
	p.c.write(object{"method": "notifications/cancelled", "params": object{"requestId": p.id}})
}

// Wait returns the reply, once. It reports false if the server exited first.
func (p *Pending) Wait() (Frame, bool) {
	p.c.w.t.Helper()
	select {
	case frame := <-p.reply:
		return frame, true
	case <-p.c.exited:
		if len(p.reply) > 0 {
			return <-p.reply, true
		}
	case <-time.After(p.c.w.Patience):
		p.c.w.t.Fatalf("no reply to %s in %v", p.method, p.c.w.Patience)
	}
	return Frame{}, false
}

func (p *Pending) decode(result any) {
	w := p.c.w
	w.t.Helper()
	switch frame, ok := p.Wait(); {
	case !ok:
		w.t.Fatalf("the server ended during %s: %v", p.method, p.c.Cmd.ProcessState)
	case frame.Error != nil:
		w.t.Fatalf("%s: %s", p.method, frame.Error.Message)
	case result != nil:
		w.Check(json.Unmarshal(frame.Result, result))
	}
}

// Result waits for the result of a tool call that may fail.
func (p *Pending) Result() ToolResult {
	p.c.w.t.Helper()
	var raw struct {
		Content           []struct{ Text string }
		StructuredContent json.RawMessage
		IsError           bool
	}
	p.decode(&raw)
	result := ToolResult{Structured: raw.StructuredContent, IsError: raw.IsError}
	for _, part := range raw.Content {
		result.Text += part.Text
	}
	return result
}

// Into waits for a tool call that must succeed, and reads its JSON text into result unless that is nil.
func (p *Pending) Into(result any) {
	w := p.c.w
	w.t.Helper()
	got := p.Result()
	if got.IsError {
		w.t.Fatalf("the tool failed: %s", got.Text)
	}
	if result != nil {
		w.Check(json.Unmarshal([]byte(got.Text), result))
	}
}
