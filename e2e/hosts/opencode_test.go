package hosts_test

import (
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/opencode"
)

var openCodeProgram = program{
	kind: opencode.Kind,
	install: func(w *rig.World) {
		w.Setup()
		w.Write("~/.config/opencode/plugins/other.js", addsContext)
	},
	open:   func(w *rig.World) *rig.Terminal { return w.OpenCode() },
	resume: func(w *rig.World, id string) *rig.Terminal { return w.OpenCode("--session", id) },
	rename: func(window *rig.Terminal, title string) {
		window.Press("C-r")
		window.See("Rename Session")
		window.Press("C-u")
		window.Say(title)
	},
	write: func(path, text string) model.Reply {
		return model.Call("write", args{"filePath": path, "content": text})
	},
	subagent: func(prompt string) model.Reply {
		return model.Call("task", args{"description": "help", "prompt": prompt, "subagent_type": "general"})
	},
	lastSteps: (*day).isWokenAsTheScreenShowsIt,
}

// addsContext is another plugin. Once the file add-context exists, it answers a turn's end with a prompt that starts no turn.
const addsContext = `import { existsSync, rmSync, writeFileSync } from "node:fs"
export default { id: "other", server: async ({ client }) => ({ event: async ({ event: { type, properties } }) => {
  if (type !== "session.idle" || !existsSync("add-context")) return
  rmSync("add-context")
  await client.session.prompt({ path: { id: properties.sessionID }, body: { noReply: true, parts: [{ type: "text", text: "context" }] } })
  writeFileSync("context-added", "")
} }) }
`

func (d *day) isWokenAsTheScreenShowsIt() {
	t, w, l, window, first := d.t, d.w, d.lead, d.window, d.id
	w.Write("add-context", "")
	l.plan(model.Say("greetings"))
	window.Say("hello")
	window.See("greetings")
	w.Until("the other plugin's prompt", func() bool { return w.Exists("context-added") })
	d.idle()

	// The user has picked the plan mode, but has sent nothing in it.
	window.Press("Tab")
	window.See("Plan")
	l.plan(readMail, d.write("planned.txt", "no"), model.Say("only planning"))
	l.send(first, "write it")
	window.See("only planning")
	if w.Exists("planned.txt") {
		t.Error("the wake left the plan mode")
	}
	l.sees("idle", hasID(first), wakeable)

	window.Say("/new")
	window.See("Ask anything")
	second := l.mustAnswer(first, "after new?")
	window.See("echo: after new?")
	if second == first {
		t.Error("the session that had left the screen was woken")
	}
	l.sees("idle", hasID(second), wakeable)

	l.plan(model.Shell("until [ -e finish ]; do sleep 0.1; done"))
	window.Press("Tab")
	window.See("Build")
	window.Say("work")
	l.sees("busy", hasID(second), in(presence.Busy))
	window.Say("/new")
	window.See("Ask anything")
	l.sees("at work off screen, and so not woken", hasID(second), func(s view.Session) bool { return s.Route == presence.Hook })
	w.Write("finish", "")
	l.sees("idle", hasID(second), wakeable)
}

func TestOpenCodeWorksWithABrokenBuild(t *testing.T) {
	w := rig.New(t)
	w.Setup()
	w.Write(w.Installed(host.Product), "#!/bin/sh\nexit 1\n")
	w.Model.Script(model.Steps(openCodeProgram.write("written.txt", "yes")))
	w.Run("opencode", "run", "hello")
	if !w.Exists("written.txt") {
		t.Error("the edit did not run")
	}
}

func TestOpenCodeFollowsTheUsersRules(t *testing.T) {
	w := rig.New(t)
	w.Setup()
	for rules, want := range map[string]struct{ whoami, review string }{
		`"ask"`:                        {"ran", "asked"},
		`{"agent-intercom_*": "deny"}`: {"hidden", "hidden"},
		`{"*_whoami": "deny", "*_review_task": "allow"}`: {"hidden", "ran"},
	} {
		earlier := w.Model.Log()
		inThisRun := func(r *model.Request) bool { return !slices.Contains(earlier, r) }
		w.Write("opencode.json", `{"permission": `+rules+`}`)
		w.Model.Script(model.Steps(model.Intercom("intercom_whoami", nil), model.Intercom("review_task", args{"cwd": "/missing", "prompt": "look"})))
		out := w.Try("", "opencode", "run", "hello")
		outcome := func(tool string) string {
			switch {
			case !w.Await(inThisRun).Offers("agent-intercom_" + tool):
				return "hidden"
			case strings.Contains(out.Stdout+out.Stderr, "permission requested: agent-intercom_"+tool):
				return "asked"
			}
			w.Await(inThisRun, model.After(tool))
			return "ran"
		}
		if whoami, review := outcome("intercom_whoami"), outcome("review_task"); whoami != want.whoami || review != want.review {
			t.Errorf("under %s, intercom_whoami %s and review_task %s: %+v", rules, whoami, review, out)
		}
	}
}
