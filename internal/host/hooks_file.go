package host

import (
	"cmp"
	"fmt"
	"strings"
)

// HookEntry is one event in a hooks file. An empty Matcher matches everything.
type HookEntry struct {
	Event, Matcher string
	// Timeout is in seconds, and 10 if it is zero.
	Timeout int
}

// HookCommand is the shell command that runs the hook program with these arguments.
// It passes the launcher by, since it runs at every tool call, and does nothing until there is a build.
func HookCommand(arguments string) string {
	const helper = "~/.local/share/" + Product + "/bin/" + WakeProgram // With ~ it needs no quoting, and is the same for every user.
	return "[ ! -x " + helper + " ] || exec " + helper + " " + arguments
}

// HooksFile is a hooks file in Claude Code's format, which other hosts have adopted. It runs the hook program with these arguments.
func HooksFile(arguments string, entries []HookEntry) []byte {
	command := HookCommand(arguments)
	var lines []string
	for _, entry := range entries {
		matcher := ""
		if entry.Matcher != "" {
			matcher = fmt.Sprintf(`"matcher": %q, `, entry.Matcher)
		}
		lines = append(lines, fmt.Sprintf(`    %q: [{%s"hooks": [{"type": "command", "timeout": %d, "command": %q}]}]`,
			entry.Event, matcher, cmp.Or(entry.Timeout, 10), command))
	}
	return []byte("{\n  \"hooks\": {\n" + strings.Join(lines, ",\n") + "\n  }\n}\n")
}
