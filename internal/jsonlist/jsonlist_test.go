package jsonlist

import (
	"encoding/json"
	"strings"
	"testing"

	"agent-intercom/internal/expect"
)

const ours = `"ours"`

func open(t *testing.T, text string) *List {
	t.Helper()
	list, err := Open(text, "plugin")
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return list
}

func TestAnItemIsAddedInTheFilesStyleAndRemovedWithoutTrace(t *testing.T) {
	for before, after := range map[string]string{
		`{}`:                                 `{"plugin": ["ours"]}`,
		`{"plugin":["a"]}`:                   `{"plugin":["a", "ours"]}`,
		`{"plugin":[ /* "a" */ ]}`:           `{"plugin":[ /* "a" */"ours" ]}`,
		`{"plugin":1,"plugin":["a"]}`:        `{"plugin":1,"plugin":["a", "ours"]}`,
		"{\n\t\"theme\": 1\n}\n":             "{\n\t\"theme\": 1,\n\t\"plugin\": [\n\t  \"ours\"\n\t]\n}\n",
		"{\n  \"theme\": 1, // why\n}":       "{\n  \"theme\": 1, // why\n  \"plugin\": [\n    \"ours\"\n  ],\n}",
		"{\n  // \"theme\": 1\n}":            "{\n  // \"theme\": 1\n  \"plugin\": [\n    \"ours\"\n  ]\n}",
		"{\"plugin\": [\n  // \"off\",\n]}":  "{\"plugin\": [\n  // \"off\",\n  \"ours\"\n]}",
		"{\"plugin\": [\n \"a\" // why\n]}":  "{\"plugin\": [\n \"a\", // why\n \"ours\"\n]}",
		"{\"plugin\": [\"a\", // why\n]}":    "{\"plugin\": [\"a\", // why\n  \"ours\",\n]}",
		"{\"plugin\": [[\"a\", {}]\n\n\n]}":  "{\"plugin\": [[\"a\", {}],\n  \"ours\"\n\n\n]}",
		"// Mine.\n{\"plugin\": [\"é\"]}\n ": "// Mine.\n{\"plugin\": [\"é\", \"ours\"]}\n ",
	} {
		fromWindows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
		for before, after := range map[string]string{before: after, fromWindows(before): fromWindows(after)} {
			list := open(t, before)
			list.Append(json.RawMessage(ours))
			expect.Equal(t, "with the item", list.Text(), after)
			list = open(t, after)
			list.Delete(len(list.Items) - 1)
			expect.Equal(t, "without it again", list.Text(), before)
		}
	}
}

func TestRemovalKeepsWhatTheUserHasAddedSince(t *testing.T) {
	for _, c := range []struct {
		text  string
		index int
		want  string
	}{
		{"{\"plugin\": [\n  \"ours\",\n  \"b\"\n]}", 0, "{\"plugin\": [\n  \"b\"\n]}"},
		{"{\"plugin\": [ // all\n\"ours\",\"b\"]}", 0, "{\"plugin\": [ // all\n\"b\"]}"},
		{`{"plugin": ["a" /* why */, "ours"]}`, 1, `{"plugin": ["a" /* why */]}`},
		{`{"plugin": ["ours"],"theme": 1}`, 0, `{"theme": 1}`},
	} {
		list := open(t, c.text)
		list.Delete(c.index)
		expect.Equal(t, c.text, list.Text(), c.want)
	}
}

func TestAFileOfAnotherShapeIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, text := range []string{`["secret"]`, `{"plugin": "secret"}`, `{"plugin": null}`, `{"key": secret}`, "\xff\xfe{\x00}\x00"} {
		if _, err := Open(text, "plugin"); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
