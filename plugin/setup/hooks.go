package setup

import (
	"fmt"
	"slices"
	"strings"

	"agent-intercom/internal/host"
)

// helper is the wake helper in host.BinDir. With ~ it needs no quoting, and is the same for every user.
const helper = "~/.local/share/" + host.Product + "/bin/" + host.WakeProgram

// hookCommand runs after every tool call, so it passes the launcher by. Until there is a build it does nothing.
const hookCommand = "[ ! -x " + helper + " ] || exec " + helper + " hook"

// GrokHooks is the content of Grok's hooks file. Grok alone has an event for an interrupted turn.
func GrokHooks() []byte {
	return hooksFile(slices.Concat(host.HookEvents, []string{"StopCancelled"}), "")
}

// hooksFile runs the helper on each event; before a tool call, only for the tools that match.
func hooksFile(events []string, beforeTools string) []byte {
	var lines []string
	for _, event := range events {
		matcher := ""
		if event == "PreToolUse" && beforeTools != "" {
			matcher = fmt.Sprintf(`"matcher": %q, `, beforeTools)
		}
		lines = append(lines, fmt.Sprintf(`    %q: [{%s"hooks": [{"type": "command", "timeout": 10, "command": %q}]}]`, event, matcher, hookCommand))
	}
	return []byte("{\n  \"hooks\": {\n" + strings.Join(lines, ",\n") + "\n  }\n}\n")
}
