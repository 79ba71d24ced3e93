package doctor

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"agent-intercom/executor/sandbox"
	"agent-intercom/internal/host"
)

// hostProgram is a host, and the version that the tests run.
type hostProgram struct{ check, path, npm, tested string }

func grokProgram() hostProgram {
	return hostProgram{"grok", sandbox.Program(), "@xai-official/grok", "1.0.41"}
}

func claudeProgram() hostProgram {
	return hostProgram{"claude", "claude", "@anthropic-ai/claude-code", "2.1.358"}
}

func (h hostProgram) installed() bool {
	_, err := exec.LookPath(h.path)
	return err == nil
}

func (h hostProgram) install() string {
	if h.check == "grok" && os.Getenv("GROK_BIN") != "" {
		return "unset GROK_BIN   # or point it at a newer Grok Build that runs"
	}
	return "npm install -g " + h.npm
}

func hosts(ctx context.Context) []Finding {
	grok, claude := grokProgram(), claudeProgram()
	missing := Warn // One host is enough.
	if !grok.installed() && !claude.installed() {
		missing = Fail
	}
	examine := func(h hostProgram, further check) check {
		return func(ctx context.Context) []Finding {
			if !h.installed() {
				return []Finding{{h.check, missing, "not installed", h.install()}}
			}
			return together(ctx, one(h.version), further)
		}
	}
	return together(ctx, examine(grok, grokChecks), examine(claude, claudeChecks))
}

func (h hostProgram) version(ctx context.Context) Finding {
	number, err := versionOf(ctx, h.path)
	switch order := slices.Compare(numbers(number), numbers(h.tested)); {
	case err != nil:
		return Finding{h.check, Fail, "`" + h.check + " --version` fails", h.install()}
	case order < 0:
		return Finding{h.check, Warn, number + " is older than the tested " + h.tested, h.install()}
	case order > 0:
		number += ", newer than the tested " + h.tested
	}
	return Finding{h.check, OK, number, ""}
}

func numbers(version string) []int {
	parts := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &parts[0], &parts[1], &parts[2]) // What is missing counts as zero.
	return parts
}

// settingsIn reads a host's file. One that is missing holds no settings.
func settingsIn(path string) []byte {
	data, _ := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

func edit(path string) string { return "${EDITOR:-vi} " + host.ShellWord(path) }
