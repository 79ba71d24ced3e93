package shell

import (
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"agent-intercom/cmd/agent-intercom/doctor"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/check"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

// troubles maps each check that is not ok to its finding.
func (p person) troubles() map[string]check.Finding {
	p.t.Helper()
	found := map[string]check.Finding{}
	for _, f := range decoded[doctor.Report](p, "doctor").Checks {
		if f.Verdict != check.OK {
			found[f.Check] = f
		}
	}
	return found
}

// installed has the plugin in Grok and Claude Code, and no other host, since each adds to the time of every doctor.
func (p person) installed() person {
	p = p.without("codex", "opencode")
	p.InstallGrok()
	p.InstallClaude()
	p.Setup()
	return p
}

func TestDoctorsRemediesMendWhatItFinds(t *testing.T) {
	p := newPerson(t)
	before := p.Try("", host.Product, "doctor")
	expect.Equal(t, "status", before.Status, 1)
	expect.InOrder(t, before.Stdout+before.Stderr, "fail  grok plugin", "fix: ", "scripts/install", "grok hooks", "5 checks failed")
	installed := p.with("ANTHROPIC_API_KEY=").Run(p.Plugin()+"/scripts/install", "--yes")
	expect.InOrder(t, installed, "ok    grok plugin", "ok    allow rules", "fail  claude login", "ok    round trip", "Installed. Mend")
	healthy := p.run("doctor")
	t.Log("\n" + healthy)
	expect.InOrder(t, healthy, "programs", "grok  ", "1.0.41", "grok plugin", "grok hooks", "allow rules", "grok login", "sandbox", "claude  ", "2.1.358",
		"claude plugin", "claude hooks", "claude login", "watch limits", "state folder", "versions", "sessions")
	expect.Lacks(t, healthy, "warn", "fail")
	if !regexp.MustCompile(`ok +round trip +send to wake [\d.]+ ms, to reply [\d.]+ ms`).MatchString(healthy) {
		t.Error("no round trip was timed")
	}
	expect.Equal(t, "mail in the real state folder", p.run("history"), "")
	p.Until("doctor's processes to end", func() bool { return len(p.Pids("agent-intercom")) == 0 })

	p = p.without("codex", "opencode")
	p.Run("grok", "plugin", "disable", host.Product)
	p.Run("claude", "plugin", "disable", host.Product)
	p.run("setup", "--remove", "--yes")
	p.Check(os.Chmod(p.Path("~/.local/state/agent-intercom"), 0o755))
	troubles := p.troubles()
	for _, check := range []string{"grok plugin", "claude plugin", "grok hooks", "allow rules", "state folder"} {
		if out := p.Try("y\n", "sh", "-c", troubles[check].Fix); troubles[check].Fix == "" || out.Status != 0 {
			t.Errorf("%s: %+v gave %+v", check, troubles[check], out)
		}
	}
	expect.Equal(t, "troubles after the remedies", p.troubles(), nil)
}

func TestDoctorNamesWhatAHostLacks(t *testing.T) {
	p := newPerson(t).installed()
	p.Write(".grok/config.toml", "[permission]\nask = [\"MCPTool(*)\"]\n")
	expect.InOrder(t, p.without("claude").troubles()["allow rules"].Detail, "`ask` rule")
	p.Write(rig.GrokConfig, "[cli]\nauto_update = false\n")
	p.Write(".claude/settings.json", `{"disableAllHooks": true}`)
	troubles := p.without("bwrap").with("ANTHROPIC_API_KEY=").troubles()
	for check, fix := range map[string]string{"grok login": "grok login", "claude login": "claude auth login", "sandbox": "bubblewrap", "claude hooks": "settings.json"} {
		expect.InOrder(t, troubles[check].Fix, fix)
	}
	p.Write("old/grok", "#!/bin/sh\necho grok 0.9.100\n")
	expect.InOrder(t, p.without("claude").with("GROK_BIN=" + p.Path("old/grok")).troubles()["grok"].Detail, "0.9.100 is older")
	expect.InOrder(t, p.withoutHosts().troubles()["claude"].Fix, "npm install -g @anthropic-ai/claude-code")
}

func TestDoctorBlamesTheRightSetting(t *testing.T) {
	p := newPerson(t).installed()
	p.Write(".mcp.json", "\ufeff"+`{"mcpServers": {"agent-intercom": {"command": "true"}}}`)
	p.Write("~/.claude/settings.json", `{"model":`)
	troubles := p.troubles()
	expect.InOrder(t, troubles["grok plugin"].Fix, ".mcp.json")
	expect.InOrder(t, troubles["claude config"].Fix, ".claude/settings.json")

	p = p.withoutHosts()
	p.Write("file", "")
	for variable, want := range map[string]struct{ check, fix string }{
		"AGENT_INTERCOM_BRIDGE=TOPSECRET":       {"variables", "unset AGENT_INTERCOM_BRIDGE"},
		"AGENT_INTERCOM_SCOPE_ID=TOPSECRET":     {"variables", "unset AGENT_INTERCOM_SCOPE_ID"},
		"AGENT_INTERCOM_MAX_HOPS=TOPSECRET":     {"round trip", "unset AGENT_INTERCOM_MAX_HOPS"},
		"AGENT_INTERCOM_HOME=state":             {"variables", "$PWD/"},
		"AGENT_INTERCOM_HOME=" + p.Path("file"): {"state folder", "export AGENT_INTERCOM_HOME"},
		"GROK_BIN=" + p.Path("missing"):         {"grok", "unset GROK_BIN"},
		"TMPDIR=" + p.Path("missing"):           {"round trip", "export TMPDIR"},
	} {
		troubles := p.with(variable).troubles()
		expect.InOrder(t, troubles[want.check].Fix, want.fix)
		expect.Lacks(t, fmt.Sprint(troubles), "TOPSECRET", "watch limits")
	}
}

func TestDoctorPrintsNoCredential(t *testing.T) {
	p := newPerson(t).installed()
	const secret = "xai-TOPSECRET0123456789"
	p = p.with("XAI_API_KEY="+secret, "ANTHROPIC_API_KEY="+secret)
	p.Write("~/.grok/auth.json", `{"https://auth.x.ai": {"key": "`+secret+`"`)
	config := p.Read(rig.GrokConfig)
	for _, line := range []string{`api_key = "` + secret + `"`, `api_key = "` + secret, `api_key = ["` + secret + `"]`} {
		p.Write(rig.GrokConfig, strings.Replace(config, `api_key = "dummy"`, line, 1))
		out := p.Try("", host.Product, "doctor")
		expect.InOrder(t, out.Stdout, "round trip")
		expect.Lacks(t, out.Stdout+out.Stderr, "TOPSECRET")
		if strings.HasSuffix(line, secret) {
			expect.InOrder(t, out.Stdout, "is not valid TOML, at line")
		}
		p = p.without("claude") // The other rounds differ only for Grok.
	}
}

func TestDoctorSaysWhyMailDoesNotArrive(t *testing.T) {
	p := newPerson(t).withoutHosts()
	p.Setup()
	p.agent("deaf")
	p.agent("gone").Close()
	p.with("AGENT_INTERCOM_SCOPE_ID=another-scope-0123").agent("apart")
	p.run("send", "gone", "hello")
	db, err := sql.Open("sqlite", p.Path("~/.local/state/agent-intercom/intercom.db?_pragma=busy_timeout(60000)"))
	p.Check(err)
	_, err = db.Exec("UPDATE peers SET version = '0.0.9' WHERE name = 'deaf'")
	p.Check(err)
	p.Check(db.Close())
	expect.InOrder(t, p.Try("", host.Product, "doctor").Stdout, `"deaf" runs 0.0.9`, "/reload-plugins", `"deaf": cannot be woken`, `"apart": in another`, `"gone": offline with unread mail`)

	p.Check(os.Remove(p.Installed(host.WakeProgram)))
	p.Write(p.Installed(host.WakeProgram), "#!/bin/sh\nexit 1\n")
	p.Write("damaged/intercom.db", strings.Repeat("not a database", 100))
	troubles := p.with("AGENT_INTERCOM_HOME=" + p.Path("damaged")).troubles()
	expect.InOrder(t, troubles["state folder"].Detail, "is damaged")
	expect.InOrder(t, troubles["round trip"].Detail, "the monitor")
	expect.InOrder(t, troubles["programs"].Fix, "setup")
}
