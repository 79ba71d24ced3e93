package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"agent-intercom/grove"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
	"agent-intercom/internal/mcptool"
	"agent-intercom/internal/mcptool/mcptest"
)

type args map[string]any

// client calls a server in this process, as a client that it knows nothing about.
type client struct {
	*testing.T
	server *mcptool.Server
	home   string
}

func newClient(t *testing.T) client {
	t.Helper()
	box := newToolbox(filepath.Join(t.TempDir(), "home"), func() (grove.Caller, bool) { return grove.Caller{}, false })
	t.Cleanup(box.close)
	server := box.server()
	for count := len(box.Tools()); len(server.ListTools()) < count; { // They are added in the background.
		time.Sleep(time.Millisecond)
	}
	return client{t, server, box.home}
}

// try checks what holds for every result: one block of text, which is the envelope and fits.
func (c client) try(tool string, in args, data any) *grove.Error {
	c.Helper()
	request := excerpt.JSON(args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": tool, "arguments": in}})
	response, ok := c.server.HandleMessage(c.Context(), request).(mcp.JSONRPCResponse)
	if !ok {
		c.Fatalf("%s gave a protocol error", tool)
	}
	result := response.Result.(*mcp.CallToolResult)
	text := result.Content[0].(mcp.TextContent).Text
	envelope := grove.Envelope{Data: data}
	if err := json.Unmarshal([]byte(text), &envelope); err != nil {
		c.Fatal(err)
	}
	if len(result.Content) != 1 || result.StructuredContent != nil || result.IsError == envelope.OK || len(text) > host.DefaultResultLimit {
		c.Fatalf("%s: %d blocks, %d bytes, isError %v: %.300s", tool, len(result.Content), len(text), result.IsError, text)
	}
	return envelope.Error
}

func call[T any](c client, tool string, in args) (data T) {
	c.Helper()
	if err := c.try(tool, in, &data); err != nil {
		c.Fatalf("%s: %v", tool, err)
	}
	return data
}

func (c client) project(files map[string]string) {
	c.Helper()
	root := c.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			c.Fatal(err)
		}
	}
	call[any](c, "grove_project_create", args{"name": "p", "root_path": root})
}

func TestToolList(t *testing.T) {
	set := newToolbox("", nil).Set
	mcptest.Snapshot(t, set, "tools.json", 9200)
	var reading, writing []string
	for _, tool := range set.Tools() {
		if name := strings.TrimPrefix(tool.Name, "grove_"); *tool.Annotations.ReadOnlyHint {
			reading = append(reading, name)
		} else {
			writing = append(writing, name)
		}
	}
	slices.Sort(reading)
	slices.Sort(writing)
	const want = "[blueprint_get gaps knowledge_get knowledge_search project_get project_list recommend_next status work_get work_list] " +
		"[ingest_map judge knowledge_write project_create scan work_create work_update]"
	if got := fmt.Sprint(reading, writing); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTheStoreOpensAtTheFirstCall(t *testing.T) {
	c := newClient(t)
	if err := os.WriteFile(c.home, nil, 0o600); err != nil {
		t.Fatal("the data directory exists already: ", err)
	}
	if err := c.try("grove_status", nil, nil); err == nil || err.Code != grove.IO {
		t.Errorf("with a file in the way: %v", err)
	}
	if err := os.Remove(c.home); err != nil {
		t.Fatal(err)
	}
	if status := call[grove.Status](c, "grove_status", nil); status.DataDir != c.home {
		t.Errorf("once it is gone: %+v", status)
	}
}

func TestFailures(t *testing.T) {
	c := newClient(t)
	c.project(nil)
	call[any](c, "grove_knowledge_write", args{"key": "k", "title": "T", "body": "one line"})
	call[any](c, "grove_work_create", args{"project": "p", "title": "T"})
	for _, test := range []struct {
		tool string
		in   args
		want string
	}{
		{"grove_nothing", nil, `not_found there is no tool "grove_nothing"`},
		{"grove_status", args{"verbose": true}, `invalid unknown argument "verbose"`},
		{"grove_scan", nil, "not_found no project holds"},
		{"grove_gaps", args{"project": "p", "kind": "x"}, "invalid kind must be"},
		{"grove_work_update", args{"status": "in_progress"}, "invalid give either id or next"},
		{"grove_work_update", args{"next": true, "status": "done"}, "invalid next only takes"},
		{"grove_scan", args{"project": []int{1}}, `invalid argument "project" must be of type string`},
		{"grove_scan", args{"project": "p", "max_files": 0}, "invalid max_files"},
		{"grove_gaps", args{"project": strings.Repeat("x", 1<<20)}, "not_found there is no project"},
		{"grove_ingest_map", args{"project": "p", "path": strings.Repeat("a map's text ", 5000)}, "io cannot read"},
		{"grove_gaps", args{"project": "p", "limit": 0}, "invalid limit"},
		{"grove_knowledge_get", args{"key": "k", "from_line": 2}, "invalid from_line must be 1 to 1"},
		{"grove_work_get", args{"id": 1, "part": "title"}, "invalid part must be"},
		{"grove_work_update", args{"id": 1}, "invalid nothing to update"},
	} {
		if err := c.try(test.tool, test.in, nil); err == nil || !strings.HasPrefix(string(err.Code)+" "+err.Message, test.want) {
			t.Errorf("%s: got %v, want %s", test.tool, err, test.want)
		}
	}
}

func TestAProjectIsANameOrAnID(t *testing.T) {
	c := newClient(t)
	c.project(nil)
	for _, project := range []any{"p", "1", 1} {
		if got := call[grove.Project](c, "grove_project_get", args{"project": project}); got.Name != "p" {
			t.Errorf("%#v gave %+v", project, got)
		}
	}
}

func TestABlueprintSummaryOnlyCounts(t *testing.T) {
	c := newClient(t)
	c.project(map[string]string{"calc.py": "def add(): pass\ndef halve(): pass\n", "test_calc.py": "def test_add(): pass\n"})
	call[any](c, "grove_scan", args{"project": "p"})
	result := call[grove.Blueprint](c, "grove_blueprint_get", args{"project": "p", "query": "halve", "summary": true})
	if got := fmt.Sprint(result.Items, result.Total, result.Counts); got != "[] 2 map[actual:2 declared:0 tests:0]" {
		t.Error(got)
	}
}

// readAll follows a list from page to page, as a model would.
func readAll[T any](c client, tool string, in args) (all []T, pages int) {
	c.Helper()
	for in["limit"], in["offset"] = 200, 0; ; pages++ {
		page := call[grove.Page[T]](c, tool, in)
		all, in["offset"] = append(all, page.Items...), page.Offset+page.Limit
		if page.Limit < 200 && !strings.HasSuffix(page.More, fmt.Sprintf("offset=%d", in["offset"])) {
			c.Fatalf("%s lowered the limit to %d and said %q", tool, page.Limit, page.More)
		}
		if len(all) >= page.Total {
			return all, pages + 1
		}
	}
}

func TestLongListsComeInPagesThatFit(t *testing.T) {
	const count = 150
	c := newClient(t)
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "- Case %d of the exporter is documented but untested\n", i)
		call[any](c, "grove_knowledge_write", args{"key": fmt.Sprint("k", i), "title": "T", "body": strings.Repeat("heron marsh ", 20)})
	}
	c.project(map[string]string{"map.md": text.String()})
	for range count {
		call[any](c, "grove_work_create", args{"project": "p", "title": "T", "plan": strings.Repeat("step ", 1000)})
	}
	call[any](c, "grove_ingest_map", args{"project": "p", "path": call[grove.Project](c, "grove_project_get", args{"project": 1}).RootPath + "/map.md"})
	for tool, in := range map[string]args{
		"grove_gaps": {"project": "p"}, "grove_blueprint_get": {"project": "p"}, "grove_work_list": {"project": "p"}, "grove_knowledge_search": {"query": "heron"},
	} {
		all, pages := readAll[struct{ ID int }](c, tool, in)
		distinct := map[int]bool{}
		for _, item := range all {
			distinct[item.ID] = true
		}
		if len(all) != count || len(distinct) != count || pages < 2 || pages > count/5 {
			t.Errorf("%s: %d items, %d distinct, in %d pages", tool, len(all), len(distinct), pages)
		}
	}
}

func TestCardsThatDoNotFitStayForTheNextPage(t *testing.T) {
	const count = 100
	c := newClient(t)
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "Case %d is %s.\n\n", i, strings.Repeat("exported ", 50))
	}
	c.project(map[string]string{"README.md": text.String()})
	judged, pages := 0, 0
	for verdicts := []args{}; pages == 0 || len(verdicts) > 0; pages++ {
		page := call[grove.Cards](c, "grove_judge", args{"project": "p", "limit": 200, "verdicts": verdicts})
		judged, verdicts = judged+page.Recorded, nil
		for _, card := range page.Cards {
			verdicts = append(verdicts, args{"id": card.ID, "verdict": "untested"})
		}
	}
	if judged != count || pages < 3 {
		t.Errorf("%d verdicts in %d pages", judged, pages)
	}
}

// readText follows a text from cut to cut.
func readText(c client, tool string, in args) string {
	c.Helper()
	var whole strings.Builder
	for {
		part := call[struct {
			Body, Text string
			cursor
		}](c, tool, in)
		whole.WriteString(part.Body + part.Text)
		if part.NextLine == 0 {
			return whole.String()
		}
		in["from_line"] = part.NextLine
	}
}

func TestLongTextsCanBeReadWhole(t *testing.T) {
	c := newClient(t)
	c.project(nil)
	for name, text := range map[string]string{
		"short":    "one\ntwo",
		"lines":    strings.Repeat("a \"quoted\" line\n\n", 5000),
		"one line": strings.Repeat("é🌳x", 10_000),
		"escapes":  strings.Repeat("\x01", 9000),
	} {
		written := call[noteLines](c, "grove_knowledge_write", args{"key": "k", "title": "T", "body": text})
		if !strings.HasPrefix(text, written.Body) || (written.Body == text) != (written.More == "") {
			t.Errorf("%s: the echo has %d bytes and says %q", name, len(written.Body), written.More)
		}
		if got := readText(c, "grove_knowledge_get", args{"key": "k", "full": true}); got != text {
			t.Errorf("%s: read %d bytes of a note of %d", name, len(got), len(text))
		}
		id := call[grove.WorkItem](c, "grove_work_create", args{"project": "p", "title": "T", "plan": text}).ID
		call[any](c, "grove_work_update", args{"id": id, "notes": text})
		if item := call[grove.WorkItem](c, "grove_work_get", args{"id": id}); item.Plan != text && !strings.HasSuffix(item.Plan, "part=plan has it all]") {
			t.Errorf("%s: the plan is cut without a word: %.40q", name, item.Plan)
		}
		for _, part := range []string{"plan", "notes"} {
			if got := readText(c, "grove_work_get", args{"id": id, "part": part}); got != text {
				t.Errorf("%s: read %d bytes of %s of %d", name, len(got), part, len(text))
			}
		}
	}
}

func TestALongHistoryShowsItsEnd(t *testing.T) {
	c := newClient(t)
	c.project(nil)
	call[any](c, "grove_work_create", args{"project": "p", "title": "T"})
	for i := range 120 {
		call[any](c, "grove_work_update", args{"id": 1, "note": fmt.Sprintf("%0200d", i), "author": "ada"})
	}
	item := call[grove.WorkItem](c, "grove_work_get", args{"id": 1})
	if last := item.History[len(item.History)-1]; !strings.HasSuffix(last.Note, "119") || *last.Author != "ada" || !strings.Contains(item.More, "part=history") {
		t.Errorf("%d events, ending with %v: %q", len(item.History), last, item.More)
	}
	if log := readText(c, "grove_work_get", args{"id": 1, "part": "history"}); strings.Count(log, "\n") != 121 {
		t.Errorf("the log has %d lines", strings.Count(log, "\n"))
	}
}

func TestAScanListsUnexpectedSkipsFirst(t *testing.T) {
	c := newClient(t)
	files := map[string]string{"z.py": "\x00"}
	for i := range 400 {
		files[fmt.Sprintf("%0100d.log", i)] = ""
	}
	c.project(files)
	result := call[grove.ScanResult](c, "grove_scan", args{"project": "p", "exclude": []string{"*.log"}})
	if result.Skipped[0].Path != "z.py" || result.SkippedCounts["excluded"] != 400 || !strings.Contains(result.More, "30 of 401") {
		t.Errorf("first %v of %v: %s", result.Skipped[0], result.SkippedCounts, result.More)
	}
}

func TestEvenAnAbsurdResultFits(t *testing.T) {
	c := newClient(t)
	result := call[struct{ Name, Cut string }](c, "grove_project_create",
		args{"name": "p", "root_path": t.TempDir(), "exclude": slices.Repeat([]string{strings.Repeat("🌳", 200)}, 100)})
	if result.Name != "p" || result.Cut == "" {
		t.Errorf("%+v", result)
	}
}
