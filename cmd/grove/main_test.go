package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"grove": main}) }

// TestScripts runs the sessions in testdata/script, each with the sample and an empty home.
// With UPDATE_SNAPSHOTS=1 it rewrites the output that they compare.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: os.Getenv("UPDATE_SNAPSHOTS") == "1",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("USER", "ada")
			env.Setenv("GORACE", "atexit_sleep_ms=0") // The race detector would make each command wait a second as it exits.
			if err := os.CopyFS(filepath.Join(env.WorkDir, "stores"), os.DirFS("testdata/stores")); err != nil {
				return err
			}
			return os.CopyFS(filepath.Join(env.WorkDir, "fixtures"), os.DirFS("../../fixtures"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"has": has, "keys": keys},
	})
}

// at returns the JSON at a dotted path in the envelope on stdout.
func at(ts *testscript.TestScript, path string) json.RawMessage {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(path, ".") {
		var fields map[string]json.RawMessage
		var list []json.RawMessage
		if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &list) == nil && i < len(list) {
			value = list[i]
		} else if json.Unmarshal(value, &fields) == nil && fields[step] != nil {
			value = fields[step]
		} else {
			ts.Fatalf("there is no %s in %s", step, value)
		}
	}
	return value
}

// has takes PATH=JSON, any number of times. A plain string needs no quotes.
func has(ts *testscript.TestScript, _ bool, args []string) {
	for _, arg := range args {
		path, want, _ := strings.Cut(arg, "=")
		if got := string(at(ts, path)); got != want && got != `"`+want+`"` {
			ts.Fatalf("%s is %s, not %s", path, got, want)
		}
	}
}

// keys takes a path, and names that the object there must have.
func keys(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args[1:] {
		at(ts, args[0]+"."+name)
	}
}
