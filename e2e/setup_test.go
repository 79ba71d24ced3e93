package e2e

import (
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/host"
)

const grokHooksFile = "~/.grok/hooks/agent-intercom.json"

func TestSetupAsksRepeatsAndUndoes(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	original := "# kept with my dotfiles\n" + w.Read(rig.GrokConfig)
	w.Write("~/dotfiles/grok.toml", original)
	w.Run("ln", "-sf", w.Path("~/dotfiles/grok.toml"), w.Path(rig.GrokConfig))

	for _, answer := range []string{"", "n\n"} {
		out := w.Try(answer, host.Product, "setup")
		if out.Status == 0 || !strings.Contains(out.Stdout, "MCPTool(agent-intercom__intercom_*)") || !strings.Contains(out.Stderr, "--yes") {
			t.Errorf("answering %q: %+v", answer, out)
		}
		if w.Read(rig.GrokConfig) != original || w.Exists(grokHooksFile) || w.Exists(w.Installed("")) {
			t.Fatalf("answering %q changed something", answer)
		}
	}

	if out := w.Try("y\n", host.Product, "setup"); out.Status != 0 || !w.Exists(grokHooksFile) {
		t.Fatalf("answering y: %+v", out)
	}
	if linked := w.Read("~/dotfiles/grok.toml"); !strings.HasPrefix(linked, original) || !strings.Contains(linked, "intercom_*") {
		t.Errorf("the file behind the link holds:\n%s", linked)
	}
	w.MCP("test", w.Installed("agent-intercom-grok-mcp")).Call("intercom_whoami", nil, nil)
	if again := w.Run(w.Installed(host.Product), "setup"); !strings.Contains(again, "Nothing to change") {
		t.Errorf("a second run says: %s", again)
	}

	w.Run(host.Product, "setup", "--remove", "--yes")
	if w.Read(rig.GrokConfig) != original || w.Exists(grokHooksFile) {
		t.Errorf("hooks left: %v, config left:\n%s", w.Exists(grokHooksFile), w.Read(rig.GrokConfig))
	}
}

func TestSetupLeavesABrokenConfigAlone(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(rig.GrokConfig, "[cli]\nauto_update =\n")
	out := w.Try("", host.Product, "setup", "--yes")
	if out.Status == 0 || !strings.Contains(out.Stderr, "config.toml: line 2") || w.Exists(grokHooksFile) {
		t.Errorf("%+v", out)
	}
}

// Under -p, Grok ends the run at the first call that needs approval, and carries on after one that is denied.
func TestSetupAllowsOnlyTheIntercomAndKeepsDenyRules(t *testing.T) {
	t.Parallel()
	for form, rules := range map[string]string{
		"strings": "[permission]\ndeny = [\"Bash(touch *)\"]\n",
		"tables":  "[permission]\nrules = [{ action = \"deny\", tool = \"bash\", pattern = \"touch *\" }]\n",
	} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t).WithHome("Zoë's home")
			const id = "7b0c1f0e-3c1d-4d55-9a53-0f6c2f1b8e11"
			w.Append(rig.GrokConfig, rules)
			w.Setup()
			w.InstallGrok()
			w.Model.Script(onceConnected(
				model.Shell("touch denied"),
				model.Intercom("intercom_whoami", nil),
				model.Shell("~/.local/share/agent-intercom/bin/agent-intercom-grok-wake monitor "+id),
				model.Intercom("execute_task", model.Args{"prompt": "never runs", "cwd": w.Project}),
			))
			w.Run("grok", "--session-id", id, "-p", "begin")
			requests := w.Model.Requests()
			if last := requests[len(requests)-1]; !strings.HasPrefix(last.Result(), "exit: 0") || last.Called() != "run_terminal_command" || !strings.Contains(last.Text(), "grok-"+id) {
				t.Errorf("the run did not end between the monitor and execute_task, but after %s: %s", last.Called(), last.Result())
			}
			if w.Exists("denied") {
				t.Error("the denied command ran")
			}
		})
	}
}

func TestSetupHooksRunFromAnyHome(t *testing.T) {
	t.Parallel()
	w := rig.New(t).WithHome("Zoë's $home")
	w.Setup()
	w.Write(w.Installed(host.WakeProgram), "#!/bin/sh\necho \"$1 $GROK_HOOK_EVENT\" >>events\n")
	w.Model.Script(model.Steps(model.Shell("ls")))
	w.Run("grok", "-p", "begin")
	for _, event := range []string{"session_start", "user_prompt_submit", "pre_tool_use", "post_tool_use", "stop"} {
		if !strings.Contains(w.Read("events"), "hook "+event+"\n") {
			t.Errorf("no %s among:\n%s", event, w.Read("events"))
		}
	}
}
