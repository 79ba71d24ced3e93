package grove_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/grove"
)

func tool(name string, in args) model.Reply { return model.MCP("grove", "grove_"+name, in) }

// onceConnected asks for the status until it gets one, since a host takes a prompt before its servers are up.
func onceConnected(replies ...model.Reply) model.Script {
	steps := model.Steps(replies...)
	var connected atomic.Bool
	return func(r *model.Request) model.Reply {
		if connected.Load() || strings.Contains(r.Result(), `"db_path"`) {
			connected.Store(true)
			return steps(r)
		}
		probe := tool("status", args{})
		probe.Delay = 500 * time.Millisecond
		return probe
	}
}

// awaitAddress waits for the session's other server, which gives it the address that Grove takes as the author.
func awaitAddress(w *rig.World, session *rig.Session) {
	w.Until("the session to have an address", func() bool { return strings.Contains(w.Run("agent-intercom", "list", "--json"), session.ID[:8]) })
}

// Grok finds a gap and records it. Claude then finds Grok's note and work item, and takes the work.
func TestAgentsInBothHostsShareGroveThroughThePlugin(t *testing.T) {
	w := tinyWorld(t)
	w.InstallGrok()
	w.InstallClaude()
	long := strings.Repeat("A greeting names its \"user\".\n", 4000)
	w.Try(long, "grove", "knowledge", "write", "-", "--key", "long", "--title", "Long", "--file", "-")
	readLong := tool("knowledge_get", args{"key": "long"})

	grok := w.Grok("--always-approve")
	grok.Script(onceConnected(
		tool("project_create", args{"name": "tiny", "root_path": "."}),
		tool("scan", args{"project": "tiny"}),
		tool("recommend_next", args{"project": "tiny"}),
		tool("work_create", args{"project": "tiny", "title": "Test the greeting", "plan": "finding:1"}),
		tool("knowledge_write", args{"project": "tiny", "key": "style", "title": "Test style", "body": "Use assertEqual."}),
		readLong, model.Say("recorded it")))
	awaitAddress(w, grok)
	grok.Say("find a gap")
	grok.See("recorded it")
	var advice envelope[grove.Recommendation]
	w.Check(grok.Await(model.After("grove_recommend_next")).Decode(&advice))
	if !strings.Contains(advice.Data.Finding.Summary, "Greets a user by name.") {
		t.Errorf("Grok was told %+v", advice)
	}

	claude := w.Claude("--allowedTools", "mcp__plugin_agent-intercom_grove")
	claude.Script(onceConnected(
		tool("knowledge_search", args{"query": "which assert do we use?"}),
		tool("recommend_next", args{"project": "tiny"}),
		tool("work_update", args{"id": 1, "status": "in_progress"}),
		readLong, model.Say("took it")))
	awaitAddress(w, claude)
	claude.Say("take the next step")
	claude.See("took it")
	var hits envelope[grove.Hits]
	w.Check(claude.Await(model.After("grove_knowledge_search")).Decode(&hits))
	w.Check(claude.Await(model.After("grove_recommend_next")).Decode(&advice))
	item := shell[grove.WorkItem](w, "work", "get", "1")
	history := item.History
	got := fmt.Sprintln(hits.Data.Items[0].Key, advice.Data.Action, *item.Holder == *history[1].Author, item.HolderGone)
	if want := "style start_work_item true false\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	// The authors are the sessions' addresses.
	if peers := w.Run("agent-intercom", "list", "--json"); *history[0].Author == *history[1].Author ||
		!strings.Contains(peers, `"id":"`+*history[0].Author+`"`) || !strings.Contains(peers, `"id":"`+*history[1].Author+`"`) {
		t.Errorf("the authors are %s and %s, and the peers %s", *history[0].Author, *history[1].Author, peers)
	}

	for _, session := range []*rig.Session{grok, claude} {
		request := session.Await(model.After("grove_knowledge_get"))
		var note envelope[struct {
			Body     string
			NextLine int `json:"next_line"`
		}]
		if err := request.Decode(&note); err != nil || len(note.Data.Body) < 15_000 || strings.Count(note.Data.Body, "\n")+1 != note.Data.NextLine {
			t.Errorf("%s did not show a full result whole: %v, %.200s", request.Host, err, request.Result())
		}
		if !strings.Contains(string(request.Body), "Find what a codebase documents") {
			t.Errorf("%s did not offer the skill", request.Host)
		}
	}
}
