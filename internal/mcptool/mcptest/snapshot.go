// Package mcptest checks what a model is shown of an MCP server.
package mcptest

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/mcptool"
)

// Snapshot fails unless the set's tool list equals the JSON array in the file at path and, as it is sent,
// fits budget bytes. With UPDATE_SNAPSHOTS=1 it rewrites the file.
func Snapshot(t *testing.T, set *mcptool.Set, path string, budget int) {
	t.Helper()
	if size := len(excerpt.JSON(set.Tools())); size > budget {
		t.Errorf("the tool list has %d bytes, and its budget is %d", size, budget)
	}
	got, err := json.MarshalIndent(set.Tools(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	Golden(t, path, string(got)+"\n")
}

// Golden fails unless the file at path holds got. With UPDATE_SNAPSHOTS=1 it rewrites the file.
func Golden(t *testing.T, path, got string) {
	t.Helper()
	if os.Getenv("UPDATE_SNAPSHOTS") == "1" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is stale; run the tests with UPDATE_SNAPSHOTS=1 and review the change:\n%s", path, diff)
	}
}
