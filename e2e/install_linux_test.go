package e2e

import (
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/internal/host"
)

func TestInstallNamesANoexecHome(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.In("~/.local")
	out := w.Try("", "unshare", "-Urm", "sh", "-ec", `mount -t tmpfs -o noexec none ~/.local; "$0"/scripts/install --yes`, w.Plugin())
	if out.Status == 0 || !strings.Contains(out.Stderr, "noexec") || strings.Contains(out.Stderr, "archive") {
		t.Errorf("%+v", out)
	}
}

func TestAReadOnlyConfigGetsLinesToAddByHand(t *testing.T) {
	t.Parallel()
	w := rig.New(t).Without("claude", "codex", "opencode").Unprivileged()
	w.Write("~/store/config.toml", w.Read(rig.GrokConfig))
	w.Run("sh", "-c", "ln -sf ~/store/config.toml ~/.grok/ && chmod 555 ~/store")
	out := w.Try("", host.Product, "setup", "--yes")
	_, lines, _ := strings.Cut(out.Stderr, " add:\n")
	if out.Status == 0 || !strings.Contains(lines, "intercom_*") || !w.Exists(grokHooksFile) {
		t.Fatalf("%+v", out)
	}
	if report := w.Try("", host.Product, "doctor").Stdout; !strings.Contains(report, lines) {
		t.Errorf("doctor lacks the lines:\n%s", report)
	}
	w.Append("~/store/config.toml", lines)
	if again := w.Run(host.Product, "setup"); !strings.Contains(again, "Nothing to change") {
		t.Errorf("with the lines added, setup says: %s", again)
	}
}
