package window

import (
	"context"
	"fmt"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host/claude"
)

// claudeOpener opens Claude Code, whose plugin monitor wakes any interactive session.
type claudeOpener struct{}

func (claudeOpener) sessionVariables() []string {
	return []string{"AI_AGENT", "CLAUDECODE", "CLAUDE_EFFORT", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_CHILD_NOTES_DIR",
		"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_MESSAGING_SOCKET",
		"CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT"}
}

func (claudeOpener) prepare(w *Window) error {
	if flag, _ := w.option("-p", "--print", "--bg", "--background", "--tmux"); flag != "" {
		return fmt.Errorf("with %s, Claude Code opens no window here; use plain `claude`", flag)
	}
	if flag, _ := w.option("--bare", "--safe-mode", "--restricted", "--strict-mcp-config"); flag != "" {
		return fmt.Errorf("%s turns the plugin off, so mail could not wake the session; leave it out", flag)
	}
	if w.Name != "" {
		w.prepend("--name", w.Name)
	}
	// Otherwise Claude Code would start in the mode of the user's settings, or in auto mode.
	if w.Detach && !w.has("--permission-mode", "--dangerously-skip-permissions") {
		w.prepend("--permission-mode", "manual")
	}
	return nil
}

func (claudeOpener) check(ctx context.Context, w *Window) (plugin check.Finding, warning string) {
	program := claude.Host{}.Program()
	if !program.Installed() {
		return check.Name(program.Name).Fail("Claude Code is not installed", program.Install), ""
	}
	if w.has("--plugin-dir") { // That may be ours.
		return check.Finding{}, ""
	}
	return claude.CheckPlugin(ctx), ""
}

func (claudeOpener) run(_ context.Context, w *Window) (status int, err error) {
	cmd := w.command("claude")
	if err := start(cmd); err != nil {
		return 0, err
	}
	return wait(cmd)
}
