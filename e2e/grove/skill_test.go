package grove_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/grove"
)

func commit(w *rig.World) { w.Run("sh", "-c", "git init -q && git add -A && git commit -qm start") }

func TestAReadOnlyJobJudgesAsTheSkillSays(t *testing.T) {
	const count = 60
	w := tinyWorld(t)
	var readme, answer strings.Builder
	for i := range count {
		fmt.Fprintf(&readme, "- Greets user %d by name, and adds two integers.\n", i)
		fmt.Fprintf(&answer, `{"id": %d, "verdict": "untested", "why": "%s"}`+"\n", i+1, strings.Repeat("no test ", 15))
	}
	w.Write("README.md", readme.String())
	commit(w)
	w.Run("grove", "project", "create", "tiny", "--root", ".")
	w.Model.Script(model.Steps(model.Say(answer.String())))

	folder := rig.Repo() + "/skills/grove"
	command := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(w.Read(folder + "/SKILL.md"))[1]
	printed := w.Run("sh", "-c", strings.ReplaceAll(command, "SKILL_FOLDER", `"$0"`), folder)
	if prompt := w.Await(model.Saw("Greets user 59")).NewText(); !strings.Contains(prompt, "not_a_claim") {
		t.Errorf("the job was not told how to judge: %.300s", prompt)
	}
	if confirmed := shell[grove.Gaps](w, "gaps").Counts["declared_untested"]; confirmed != count {
		t.Errorf("%d gaps are confirmed after: %s", confirmed, printed)
	}
}

func TestAnIsolatedJobProvesATestAsTheSkillSays(t *testing.T) {
	w := tinyWorld(t)
	commit(w)
	w.Write("tests/greet.sh", "#!/bin/sh\ngrep -q name src/tiny/greet.py || { echo the name is missing; exit 1; }\n")
	before := w.Read("src/tiny/greet.py")
	w.Model.Script(model.Steps(model.Shell("echo 'def greet(): pass' > src/tiny/greet.py"), model.Say("It is broken.")))

	result := w.MCP("client", "agent-intercom", "mcp").Start("run_task", args{
		"cwd": w.Project, "prompt": "Break the greeting.", "isolate": true, "max_fix_attempts": 0,
		"protect": []string{"tests/greet.sh"}, "verify_command": "sh tests/greet.sh",
	}).Result()
	if !strings.Contains(result.Text, "the name is missing") || w.Read("src/tiny/greet.py") != before {
		t.Errorf("want the test to fail in the job's copy alone: %s", result.Text)
	}
}
