package e2e

import (
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/host"
)

// route is one way to install the plugin in ~/plugin, and to update it once that folder holds a newer release.
type route struct {
	install, update string
	open            func(*rig.World, ...string) *rig.Session
}

func TestAnUpdateFromTheLastReleaseKeepsEverything(t *testing.T) {
	t.Parallel()
	const (
		script = "~/plugin/scripts/install --yes"
		setup  = "~/plugin/plugin/launch agent-intercom setup --yes"
		// The commit holds the programs, which would take long to compress.
		commit = "cd ~/plugin && git init -q && git config core.compression 0 && git config core.bigFileThreshold 1m && git add -Af && git commit -qm release && "
		market = `mkdir -p ~/market/.claude-plugin && echo '{"name":"market","owner":{"name":"Tester"},"plugins":[{"name":"agent-intercom",` +
			`"source":{"source":"url","url":"file://'$HOME'/plugin"}}]}' >~/market/.claude-plugin/marketplace.json && `
	)
	for name, r := range map[string]route{
		"scripts/install, with Claude": {script, script, (*rig.World).Claude},
		"scripts/install, with Grok":   {script, script, (*rig.World).Grok},
		"Grok, from git":               {commit + "grok plugin install file://$HOME/plugin --trust && " + setup, commit + "grok plugin update agent-intercom && " + setup, (*rig.World).Grok},
		"Claude, from git":             {commit + market + "claude plugin install agent-intercom --marketplace ~/market", commit + "claude plugin update agent-intercom@market", (*rig.World).Claude},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			upgrade(t, r)
		})
	}
}

func upgrade(t *testing.T, r route) {
	t.Helper()
	w := rig.New(t)
	intercom, grove := w.Installed(host.Product), w.Installed("grove")
	w.Run("cp", "-R", rig.Released(), w.Path("~/plugin"))
	w.Run("sh", "-c", r.install)
	old := r.open(w)
	online := func(session *rig.Session) bool {
		return w.Exists(intercom) && strings.Contains(w.Try("", intercom, "list", "--json").Stdout, session.ID)
	}
	w.Until("the old session to join", func() bool { return online(old) })
	oldServer := w.With("AGENT_INTERCOM_SESSION_ID=keeper").MCP("test", intercom, "mcp")
	w.Run(intercom, "send", "keeper", "mail from before")
	w.Try("a note from before", grove, "knowledge", "write", "-", "--key", "note", "--title", "Note", "--file", "-")
	w.Model.Script(model.Steps(model.Shell("touch made"), model.Say("done")))
	var job struct{ JobID string }
	oldServer.Call("run_task", model.Args{"prompt": "make it", "cwd": w.Project, "verify_command": "test -e made"}, &job)

	w.Run("sh", "-c", `rm -rf ~/plugin/* && cp -R "$0"/. ~/plugin && `+r.update, w.Plugin())
	fresh := r.open(w)
	if result := askWhoami(fresh).Result(); !strings.Contains(result, fresh.ID) {
		t.Fatalf("a new session's intercom_whoami: %s", result)
	}
	if refused := oldServer.Try("intercom_send", model.Args{"to": "keeper", "message": "too late"}); !refused.IsError || !strings.Contains(refused.Text, "restart") {
		t.Errorf("a server from before the update said: %s", refused.Text)
	}
	oldServer.Close()

	server := w.With("AGENT_INTERCOM_SESSION_ID=keeper").MCP("test", intercom, "mcp")
	if mail := server.Try("intercom_pending", nil).Text; !strings.Contains(mail, "mail from before") {
		t.Errorf("the mail is gone: %s", mail)
	}
	if note := w.Run(grove, "knowledge", "get", "note"); !strings.Contains(note, "a note from before") {
		t.Errorf("the note is gone: %s", note)
	}
	if server.Call("undo_task", model.Args{"job_id": job.JobID}, nil); w.Exists("made") {
		t.Error("the old job was not undone")
	}

	old.Script(model.Steps(model.Shell("echo"), model.Say("still working")))
	old.Say("go on")
	old.See("still working")
	if screen := old.Screen(); strings.Contains(strings.ToLower(screen), "hook error") {
		t.Errorf("a hook failed in the old session:\n%s", screen)
	}
	old.Quit()
	w.Until("the old session to leave", func() bool { return !online(old) })
	r.open(w, "--resume", old.ID)
	w.Until("the resumed session to join under its old address", func() bool { return online(old) })
}
