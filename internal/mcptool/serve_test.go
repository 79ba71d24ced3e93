package mcptool

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

type echo struct {
	Text      string `json:"text"`
	TimeoutMs int    `json:"timeout_ms,omitempty"`
}

// client is the other end of a server whose tools echo. "block" and "wait" first wait for their call to end.
type client struct {
	*testing.T
	requests *os.File
	replies  *json.Decoder
	closed   chan bool // what Closed said when a call was ended
}

func connect(t *testing.T, name string) *client {
	t.Helper()
	input, requests := pipe(t)
	replies, output := pipe(t)
	c := &client{t, requests, json.NewDecoder(replies), make(chan bool, 200)}
	quick := func(ctx context.Context, in echo) (echo, error) { return in, ctx.Err() }
	slow := func(ctx context.Context, in echo) (echo, error) {
		Progress(ctx, "waiting")
		<-ctx.Done()
		c.closed <- Closed(ctx)
		return in, ctx.Err()
	}
	set := &Set{Failure: func(err error) any { return err.Error() }, Lenient: true}
	Add(set, Spec{Name: "echo"}, quick)
	Add(set, Spec{Name: "wait"}, slow)
	Add(set, Spec{Name: "ordered", Ordered: true}, quick)
	Add(set, Spec{Name: "block", Ordered: true}, slow)
	s := NewServer("test")
	s.Offer(set)
	s.input, s.output = input, output
	go func() { _ = s.Serve(t.Context()) }()
	c.send(`"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","clientInfo":{"name":%q}}`, name)
	c.expect(0, `"serverInfo"`)
	return c
}

func pipe(t *testing.T) (from, to *os.File) {
	t.Helper()
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_ = from.SetReadDeadline(time.Now().Add(time.Minute))
	t.Cleanup(func() { from.Close(); to.Close() })
	return from, to
}

func (c *client) send(format string, args ...any) {
	fmt.Fprintf(c.requests, `{"jsonrpc":"2.0",`+format+"}\n", args...)
}

func (c *client) call(id int, tool, arguments string) {
	c.send(`"id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}`, id, tool, arguments)
}

func (c *client) cancel(id int) {
	c.send(`"method":"notifications/cancelled","params":{"requestId":%d}`, id)
}

// expect returns the next reply without its backslashes.
func (c *client) expect(id int, part string) string {
	c.Helper()
	var raw json.RawMessage
	err := c.replies.Decode(&raw)
	reply := strings.ReplaceAll(string(raw), `\`, "")
	if err != nil || !strings.Contains(reply, fmt.Sprintf(`"id":%d,`, id)) || !strings.Contains(reply, part) {
		c.Fatalf("want reply %d with %s, got %s (%v)", id, part, reply, err)
	}
	return reply
}

func TestAnOrderedCallHoldsLaterCallsButNotPingsOrCancels(t *testing.T) {
	c := connect(t, "client")
	c.call(1, "block", `{"text":"a"}`)
	c.call(2, "ordered", `{"text":"b"}`)
	c.call(3, "ordered", `{"text":"c"}`)
	c.call(4, "echo", `{"text":"d"}`)
	c.send(`"id":5,"method":"ping"`)
	c.expect(5, `"result"`)
	c.cancel(2)
	c.cancel(1)
	c.expect(3, `{"text":"c"}`)
	c.expect(4, `{"text":"d"}`)
}

func TestWaitingCallsHoldUpNoOther(t *testing.T) {
	c := connect(t, "client")
	for id := range cap(c.closed) {
		c.call(100+id, "wait", `{"text":"a"}`)
	}
	c.call(1, "echo", `{"text":"b"}`)
	c.expect(1, `{"text":"b"}`)
	c.requests.Close()
	if !<-c.closed {
		t.Error("a call took the end of input for a cancel")
	}
}

func TestARequestPastTheLimitIsRefusedByItsID(t *testing.T) {
	c := connect(t, "client")
	text := strings.Repeat("x", MaxRequest)
	c.call(1, "echo", `{"text":"`+text+`"}`)
	c.expect(1, "the limit is 16777216")
	c.send(`"method":"tools/call","params":{"name":"echo","arguments":{"text":"%s"}},"id":2`, text)
	c.expect(2, "the limit is 16777216")
	c.call(3, "echo", `{"text":"small"}`)
	c.expect(3, "small")
}

func TestPunctuationInATextCountsAsNoValue(t *testing.T) {
	c := connect(t, "client")
	c.call(1, "echo", `{"text":"a","extra":"\"`+strings.Repeat(",[{", maxValues)+`\\"}`)
	c.expect(1, `{"text":"a"}`)
}

func TestACancelledCallIsNotAnswered(t *testing.T) {
	c := connect(t, "client")
	c.send(`"id":1,"method":"tools/call","params":{"name":"wait","arguments":{"text":"a"},"_meta":{"progressToken":"p"}}`)
	var progress json.RawMessage
	if err := c.replies.Decode(&progress); err != nil || !strings.Contains(string(progress), `"progressToken":"p","progress":1,"message":"waiting"`) {
		t.Fatalf("got %s (%v)", progress, err)
	}
	c.cancel(1)
	if <-c.closed {
		t.Error("a cancelled call took its client for gone")
	}
	for id := 2; id < 20; id++ {
		c.call(id, "echo", `{"text":"b"}`)
		c.expect(id, `{"text":"b"}`)
	}
}

func TestOnlyGrokGetsNoStructuredContent(t *testing.T) {
	for name, want := range map[string]bool{"grok-shell-test": false, "claude-code": true, "other": true} {
		c := connect(t, name)
		c.call(1, "echo", `{"text":"a"}`)
		if reply := c.expect(1, `{"text":"a"}`); strings.Contains(reply, "structuredContent") != want {
			t.Errorf("%s got %s", name, reply)
		}
	}
}
