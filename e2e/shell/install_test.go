package shell

import (
	"os"
	"strings"
	"testing"

	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func TestADeclinedInstallLeavesTheProgramsAsTheyWere(t *testing.T) {
	p := newPerson(t).withoutHosts()
	install := p.Plugin() + "/scripts/install"
	decline := func() {
		term := p.Terminal("sh", "-c", `"$0"; echo "status $?"; read wait`, install)
		term.See("Make these changes?")
		term.Say("n")
		term.See("status 1")
	}
	decline()
	expect.Equal(t, "a first build stays", p.Exists("~/.local/share/agent-intercom"), false)

	p.Run(install, "--yes")
	before, err := os.Stat(p.Installed(host.WakeProgram))
	p.Check(err)
	p.Append(p.Plugin()+"/go.mod", "\n")
	p.Check(os.Remove(p.Plugin() + "/libexec/" + host.WakeProgram))
	p.Write(p.Plugin()+"/libexec/"+host.WakeProgram, "#!/bin/sh\n")
	decline()
	after, err := os.Stat(p.Installed(host.WakeProgram))
	p.Check(err)
	expect.Equal(t, "the installed program stays", os.SameFile(before, after), true)
}

func TestABrokenHostDoesNotStopTheInstall(t *testing.T) {
	p := newPerson(t).withoutHosts()
	p.Write("broken/claude", "#!/bin/sh\necho it is broken >&2\nexit 7\n")
	p = p.with("PATH=" + p.Path("broken") + ":" + p.Getenv("PATH"))
	out := p.Try("", p.Plugin()+"/scripts/install", "--yes")
	expect.Equal(t, "status", out.Status, 1)
	expect.InOrder(t, out.Stderr, "the other changes were made", "Claude Code did not take the plugin", "it is broken")
	p.Run("~/.local/bin/agent-intercom", "--version")

	// The status of a program that we ran must not become ours, where 2 means wrong usage.
	expect.InOrder(t, p.fails(1, "setup", "--yes", "--plugin", p.Project), "is not a copy of the plugin")
}

func TestASessionThatWaitsAtItsStartIsListedAndEndsWithUninstall(t *testing.T) {
	p := newPerson(t).without("claude", "codex", "opencode")
	p.InstallGrok()
	p.Setup()
	p.Write("~/untrusted/.mcp.json", `{"mcpServers": {"other": {"command": "true"}}}`)
	expect.InOrder(t, p.fails(4, "grok", "--name", "api", "--detach", "--cwd", p.Path("~/untrusted")), "trust")
	hints := p.Try("", host.Product, "list").Stderr
	expect.InOrder(t, hints, "api is waiting", "agent-intercom attach api")
	expect.Lacks(t, hints, "Nobody is here")

	said := p.run("uninstall", "--yes")
	expect.InOrder(t, said, "The detached session api", "Removed. Restart open sessions", p.Path("~/.local/state/agent-intercom"))
	expect.Lacks(t, strings.SplitAfter(said, "Removed.")[1], ".grove")
	p.Until("the session to end", func() bool { return len(p.Pids("")) == 0 })
}
