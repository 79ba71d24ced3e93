// Package grove_test tests Grove as real processes, and through the plugin in both hosts.
package grove_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/grove"
)

func TestMain(m *testing.M) { rig.Main(m) }

type args = model.Args

type envelope[T any] struct{ Data T }

// tinyWorld has the sample as its project.
func tinyWorld(t *testing.T) *rig.World {
	t.Helper()
	w := rig.New(t)
	w.Check(os.CopyFS(w.Project, os.DirFS(rig.Repo()+"/fixtures/tiny")))
	return w
}

func call[T any](c *rig.Client, tool string, in args) T {
	var result envelope[T]
	c.Call("grove_"+tool, in, &result)
	return result.Data
}

func shell[T any](w *rig.World, words ...string) T {
	var result envelope[T]
	w.Check(json.Unmarshal([]byte(w.Run("grove", words...)), &result))
	return result.Data
}

func TestTheFirstWalkOverMCP(t *testing.T) {
	w := tinyWorld(t)
	listing := func() string { return w.Run("find", ".") + w.Run("find", ".", "-newer", w.Path("~/before")) }
	w.Write("~/before", "")
	before := listing()

	c := w.MCP("other-client", "grove", "mcp")
	if tools := c.Tools(); len(tools) != 17 || w.Exists("~/.grove") {
		t.Errorf("%d tools; a data directory before the first call: %v", len(tools), w.Exists("~/.grove"))
	}
	call[any](c, "project_create", args{"name": "tiny", "root_path": "."})
	call[any](c, "scan", args{"project": "tiny"})
	found := call[grove.Gaps](c, "gaps", args{"project": "tiny"})
	next := call[grove.Recommendation](c, "recommend_next", args{"project": "tiny"})
	if found.Total != 2 || !strings.Contains(found.Items[0].Summary, "Greets a user by name.") || next.Finding.ID != 1 {
		t.Fatalf("found %+v, and recommended %+v", found, next)
	}

	call[any](c, "ingest_map", args{"project": 1, "path": rig.Repo() + "/fixtures/map_sample.md"})
	call[any](c, "knowledge_write", args{"project": "tiny", "key": "greet-plan", "title": "Greet test plan", "body": "Call greet."})
	call[any](c, "work_create", args{"project": "tiny", "title": "Add a test for greet", "issue_url": "https://example.com/1"})
	call[any](c, "work_update", args{"id": 1, "status": "in_progress"})
	work := call[grove.WorkItem](c, "work_get", args{"id": 1})
	got := fmt.Sprintln(
		call[grove.Status](c, "status", nil).ProjectCount,
		call[grove.Page[grove.Project]](c, "project_list", nil).Items[0].Name,
		call[grove.ProjectDetail](c, "project_get", args{"project": "tiny"}).Counts.Findings["map_untested"],
		call[grove.Blueprint](c, "blueprint_get", args{"project": "tiny", "layer": "actual", "query": "def ", "source_path": "src/tiny/greet.py"}).Items[0].Title,
		call[grove.Gaps](c, "gaps", args{"project": "tiny", "kind": "map_untested", "query": "negative"}).Items[0].ID,
		call[grove.Hits](c, "knowledge_search", args{"query": "greet plan", "project": "tiny"}).Items[0].Key,
		call[grove.Note](c, "knowledge_get", args{"key": "greet-plan", "revision": 1}).Body,
		call[grove.WorkPage](c, "work_list", args{"project": "tiny", "status": "ready"}).Total,
		work.Status, *work.Author, *work.IssueURL)
	if want := "1 tiny 2 greet 4 greet-plan Call greet. 0 in_progress other-client https://example.com/1\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if after := listing(); after != before {
		t.Errorf("the project was:\n%s\nand is:\n%s", before, after)
	}
}

func TestPipedCallsAreAnsweredInOrder(t *testing.T) {
	w := tinyWorld(t)
	input := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}` + "\n"
	for i, params := range []string{
		`"grove_project_create","arguments":{"name":"tiny","root_path":"."}`, `"grove_scan","arguments":{"project":"tiny"}`, `"grove_gaps","arguments":{"project":"tiny"}`,
	} {
		input += fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%s}}`+"\n", i+1, params)
	}
	out := w.Try(input, "grove", "--home", w.Path("~/data"), "mcp")
	if lines := strings.Split(strings.TrimSpace(out.Stdout), "\n"); out.Status != 0 || len(lines) != 4 || !strings.Contains(lines[3], "Greets a user") || !w.Exists("~/data/grove.db") {
		t.Errorf("%+v", out)
	}
}

func TestManyProcessesShareOneStore(t *testing.T) {
	const processes, rounds = 6, 4
	w := tinyWorld(t)
	var clients []*rig.Client
	for range processes {
		clients = append(clients, w.MCP("client", "grove", "mcp"))
	}
	var creating, working []*rig.Pending
	for _, c := range clients {
		creating = append(creating, c.Start("grove_project_create", args{"name": "tiny", "root_path": "."}))
	}
	created := 0
	for _, pending := range creating {
		if result := pending.Result(); !result.IsError {
			created++
		} else if !strings.Contains(result.Text, "already exists") {
			t.Error(result.Text)
		}
	}
	for round := range rounds {
		w.Write(fmt.Sprintf("tests/test_%d.py", round), "def test_nothing(): pass\n")
		for _, c := range clients {
			working = append(working, c.Start("grove_scan", args{"project": "tiny"}),
				c.Start("grove_knowledge_write", args{"key": "shared", "title": "T", "body": "heron"}),
				c.Start("grove_work_create", args{"project": "tiny", "title": "T"}))
		}
	}
	for _, pending := range working {
		pending.Into(nil)
	}
	counts := shell[grove.ProjectDetail](w, "project", "get", "tiny").Counts
	got := [...]int{created, shell[grove.Note](w, "knowledge", "get", "shared").Revision, shell[grove.Hits](w, "search", "heron").Total,
		counts.WorkItems["ready"], counts.Items["tests"], counts.Unchecked["declared_untested"]}
	if want := [...]int{1, processes * rounds, 1, processes * rounds, 2 + 2*rounds, 2}; got != want {
		t.Errorf("projects, revisions, hits, work items, tests, findings: got %v, want %v", got, want)
	}
}

func TestAgentsNeverTakeTheSameItemOrCard(t *testing.T) {
	const agents = 4
	w := tinyWorld(t)
	w.Write("README.md", "It exports invoices. It imports ledgers. It renders avatars. It signs receipts.\n")
	w.Run("grove", "project", "create", "tiny", "--root", ".")
	var clients []*rig.Client
	for range agents {
		w.Run("grove", "work", "create", "--title", "T")
		clients = append(clients, w.MCP("client", "grove", "mcp"))
	}
	var taking, judging []*rig.Pending
	for _, c := range clients {
		taking = append(taking, c.Start("grove_work_update", args{"next": true}))
		judging = append(judging, c.Start("grove_judge", args{"limit": 1}))
	}
	holders, cards := map[int64]*rig.Client{}, map[int64]bool{}
	for i, c := range clients {
		var item envelope[grove.WorkItem]
		var page envelope[grove.Cards]
		taking[i].Into(&item)
		judging[i].Into(&page)
		holders[item.Data.ID], cards[page.Data.Cards[0].ID] = c, true
	}
	if len(holders) != agents || len(cards) != agents {
		t.Fatalf("%d agents took %d items and %d cards", agents, len(holders), len(cards))
	}
	if result := holders[2].Start("grove_work_update", args{"id": 1, "notes": "mine"}).Result(); !strings.Contains(result.Text, `"conflict"`) {
		t.Errorf("a write to another's item gave %s", result.Text)
	}
	holders[1].Close()
	w.Until("the holder to have gone", func() bool { return shell[grove.WorkItem](w, "work", "get", "1").HolderGone })
	if item := call[grove.WorkItem](holders[2], "work_update", args{"next": true}); item.ID != 1 {
		t.Errorf("the next item is %+v", item)
	}
}

// slowWorld has a project whose scan takes a while, since git starts some seconds late.
func slowWorld(t *testing.T, seconds string) *rig.World {
	t.Helper()
	w := tinyWorld(t)
	w.Write(".gitignore", "*.log\n")
	w.Write("~/slow/git", "#!/bin/sh\nsleep "+seconds+" >/dev/null 2>&1\nexec "+strings.TrimSpace(w.Run("sh", "-c", "command -v git"))+` "$@"`+"\n")
	w.Run("grove", "project", "create", "tiny", "--root", ".")
	return w.With("PATH=" + w.Path("~/slow") + ":" + w.Getenv("PATH"))
}

func TestALongScanShowsProgress(t *testing.T) {
	w := slowWorld(t, "0.3")
	terminal := w.Terminal("sh", "-c", "read go; grove scan tiny --text; read end")
	terminal.Tmux("pipe-pane", "cat >"+w.Path("~/raw"))
	terminal.Press("Enter")
	terminal.See("declared_untested")
	w.Until("progress in what the terminal was sent", func() bool { return w.Exists("~/raw") && strings.Contains(w.Read("~/raw"), "scanning: 1 of 4 files") })
	if screen := terminal.Screen(); strings.Contains(screen, "scanning") {
		t.Errorf("the progress line stays:\n%s", screen)
	}
	if out := w.Try("", "grove", "scan", "tiny"); out.Stderr != "" {
		t.Errorf("progress without a terminal: %q", out.Stderr)
	}

	c := w.MCP("client", "grove", "mcp")
	call[any](c, "scan", args{"project": "tiny"})
	w.Until("a progress notification", func() bool { return len(c.Notifications()) > 0 })
}

func TestAnInterruptedScanLeavesNothing(t *testing.T) {
	w := slowWorld(t, "600")
	scan := w.Command("grove", "scan", "tiny", "--max-seconds", "600")
	w.Check(scan.Start())
	w.Until("the scan to reach git", func() bool { return len(w.Pids("sleep 600")) > 0 })
	w.Run("grove", "work", "create", "tiny", "--title", "Others can write meanwhile")
	w.Check(scan.Process.Signal(os.Interrupt))
	if err := scan.Wait(); scan.ProcessState.ExitCode() != 1 {
		t.Errorf("the scan ended with %v", err)
	}
	if left := w.Run("find", w.Path("~/.grove"), "-mindepth", "1", "-type", "d"); left != "" || shell[grove.Project](w, "project", "get", "tiny").LastScan != nil {
		t.Errorf("it stored a scan, or left these folders: %s", left)
	}
}

func TestAScanOverMCPCanBeCancelled(t *testing.T) {
	w := slowWorld(t, "600")
	c := w.MCP("client", "grove", "mcp")
	scan := c.Start("grove_scan", args{"project": "tiny", "max_seconds": 600})
	w.Until("the scan to reach git", func() bool { return len(w.Pids("sleep 600")) > 0 })
	unwanted := c.Start("grove_work_create", args{"project": "tiny", "title": "T"})
	c.Request("ping", args{}, new(any))
	unwanted.Cancel()
	scan.Cancel()
	if project := call[grove.ProjectDetail](c, "project_get", args{"project": "tiny"}); project.LastScan != nil || project.Counts.WorkItems["ready"] != 0 {
		t.Errorf("a cancelled call was stored: %+v", project)
	}
}

func TestTextFromOthersCannotDriveTheTerminal(t *testing.T) {
	w := rig.New(t)
	const body = "\x1b]0;title\a\u009b2J\u202e\n"
	w.Try(body, "grove", "knowledge", "write", "-", "--key", "k", "--title", "T", "--file", "-")
	if shown := w.Run("grove", "knowledge", "get", "k", "--text"); !strings.Contains(shown, `\x1b]0;title\a\u009b2J\u202e`) {
		t.Errorf("shown as %q", shown)
	}
	if shown := w.Run("grove", "knowledge", "get", "k"); !strings.Contains(shown, `\u001b]0;title\u0007\u009b2J\u202e`) {
		t.Errorf("as JSON: %q", shown)
	}
	w.Terminal("sh", "-c", "grove export --text; read end").See("]0;title")
	if !strings.Contains(w.Run("grove", "export", "--text"), body) {
		t.Error("an export to a file is not exact")
	}
}
