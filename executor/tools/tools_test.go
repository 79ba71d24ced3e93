package tools

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"agent-intercom/executor"
	"agent-intercom/internal/mcptool/mcptest"
)

func TestSchemas(t *testing.T) { mcptest.Snapshot(t, new(tools).set(), "tools.json", 7000) }

func TestProgressGathersNarrationAndKeepsToolCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := make(chan string, 100)
		p := startProgress(func(line string) { sent <- line })
		for _, word := range []string{"one ", "two ", "three ", "four"} {
			p.tell(executor.Event{Type: executor.ThoughtEvent, Text: word})
			time.Sleep(200 * time.Millisecond)
		}
		p.tell(executor.Event{Type: executor.ToolCallEvent, Tool: "grep", Text: "a"})
		p.tell(executor.Event{Type: executor.ToolCallEvent, Tool: "grep", Text: "b"})
		p.stop()
		time.Sleep(time.Minute)
		close(sent)
		var got []string
		for line := range sent {
			got = append(got, line)
		}
		if want := []string{"[thought] one two three", "[thought] four", "[tool] grep a", "[tool] grep b"}; !slices.Equal(got, want) {
			t.Errorf("sent %q, want %q", got, want)
		}
	})
}
