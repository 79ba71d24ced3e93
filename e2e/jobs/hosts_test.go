package jobs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

const runTaskInClaude = "mcp__plugin_agent-intercom_agent-intercom__run_task"

// openClaude opens a Claude that may call run_task, and has it do so. Afterwards it reads its mail and answers questions.
func openClaude(w *rig.World, given args) *rig.Session {
	w.InstallClaude()
	claude := w.Claude("--allowedTools", runTaskInClaude)
	given["cwd"], given["prompt"], given["verify_command"] = w.Project, "Make the test pass.", check
	claude.Script(func(r *model.Request) model.Reply {
		switch {
		case r.Called() == "intercom_pending" && strings.Contains(r.Result(), "Which store?"):
			return model.Intercom("intercom_reply", args{"message": "Take files."})
		case r.Has("<task-notification>"):
			return model.Intercom("intercom_pending", args{"mark_read": true})
		case r.Called() == "" && !r.Has("Delegate it") || r.Called() != "" && r.Called() != "Bash":
			return model.Say(fmt.Sprintf("Idle after %s.", r.Called()))
		case !strings.Contains(r.Text(), "\n"+runTaskInClaude) && !r.Offers(runTaskInClaude): // The server is still starting.
			return model.Reply{Calls: model.Shell("true").Calls, Delay: 300 * time.Millisecond}
		default:
			return model.Intercom("run_task", given)
		}
	})
	claude.See("1 monitor")
	claude.Say("Delegate it")
	return claude
}

func TestABackgroundJobWakesClaudeForAdviceAndWithItsResult(t *testing.T) {
	w := newProject(t)
	idle := make(chan struct{})
	w.Model.Script(func(r *model.Request) model.Reply {
		switch r.Called() {
		case "":
			<-idle
			return ask("Which store?", "SQLite", "files")
		case "ask_user_question":
			<-idle
			return model.Shell(theAnswer)
		}
		return done
	})
	t.Cleanup(func() { close(idle) })
	claude := openClaude(w, args{"background": true})
	claude.See("Idle after run_task.")
	idle <- struct{}{}
	claude.See("Idle after intercom_reply.")
	sameTurn := w.Await(model.After("ask_user_question"))
	expect.Has(t, sameTurn.Result(), "Take files.")
	idle <- struct{}{}
	result := claude.Await(model.After("intercom_pending"), model.Saw("completed")).Result()
	expect.Has(t, result, `"kind":"result"`, "Changed files: answer.txt", "Verify passed")
	expect.Equal(t, "wakes", len(w.Model.Requests(claude.Owns, model.Saw("<task-notification>"))), 2)
	expect.Has(t, claude.Await().Text(), host.Product+":grok-executor", host.Product+":grok-advisor")
}

// awaitDialog waits until a question's dialog takes keys, which it ignores when it has just opened.
// It moves the focus away from the answer's field and back, to see that.
func awaitDialog(w *rig.World, claude *rig.Session) {
	claude.See(") asks: Which store?")
	pressed := time.Now().Add(-2 * time.Second)
	w.Until("the dialog to take a key", func() bool {
		if strings.Contains(claude.Screen(), "❯ Accept") {
			return true
		}
		if time.Since(pressed) > 3*time.Second {
			claude.Press("Down")
			pressed = time.Now()
		}
		return false
	})
	claude.Press("Up")
	claude.See("❯ Answer")
}

func TestTheUserAnswersInClaude(t *testing.T) {
	for _, background := range []bool{false, true} {
		t.Run(fmt.Sprint("background ", background), func(t *testing.T) {
			w := newProject(t)
			w.Model.Script(model.Steps(ask("Which store?", "SQLite", "files"), model.Shell(theAnswer)))
			claude := openClaude(w, args{"advisor": "user", "background": background})
			awaitDialog(w, claude)
			claude.Type("the user picks")
			claude.Press("Enter")
			claude.See("❯ Accept")
			claude.Press("Enter")
			expect.Has(t, w.Await(model.After("ask_user_question")).Result(), "the user picks")
			claude.Await(model.Saw("completed"))
		})
	}
}

func TestADeclinedQuestionGoesToTheCaller(t *testing.T) {
	w := newProject(t)
	w.Model.Script(model.Steps(ask("Which store?", "SQLite", "files"), model.Shell(theAnswer)))
	claude := openClaude(w, args{"advisor": "user", "background": true})
	awaitDialog(w, claude)
	claude.Press("Escape")
	expect.Has(t, w.Await(model.After("ask_user_question")).Result(), "Take files.")
}

func TestTheAdvisorAgentHasTheSkillAndCannotEdit(t *testing.T) {
	w := newProject(t)
	w.InstallClaude()
	w.Model.Script(model.Steps(model.Call("Agent", args{"subagent_type": host.Product + ":grok-advisor", "description": "Delegate", "prompt": "Advise on this."})))
	w.Run("claude", "-p", "Use the agent.", "--permission-mode", "manual")
	agent := w.Await(func(r *model.Request) bool { return strings.Contains(r.Text(), "You are the advisor for one task") })
	expect.Has(t, agent.Text(), "Judge the evidence")
	if agent.Offers("Edit") || agent.Offers("Write") || !agent.Offers("Read") {
		t.Errorf("its tools are %v", agent.Tools)
	}
}

func TestGrokDelegatesToGrok(t *testing.T) {
	w := newProject(t)
	w.InstallGrok()
	const advisor = "0b0e7c1c-58c5-4f3e-9d5a-1f6f4d1f2a11"
	w.Model.Script(model.Steps(model.Intercom("run_task", args{"cwd": w.Project, "prompt": "Recurse."}), model.Shell(theAnswer+"; seq 100000 > big")))
	w.Model.ScriptFor(advisor, func(r *model.Request) model.Reply {
		switch {
		case r.Called() == "run_task":
			return done
		case !strings.Contains(r.Text(), "- "+host.Product+" ("): // The server is still starting.
			return model.Reply{Calls: model.Shell(fmt.Sprint("echo ", len(r.Messages))).Calls, Delay: 300 * time.Millisecond}
		}
		return model.Intercom("run_task", args{"cwd": w.Project, "prompt": "Make the test pass.", "verify_command": check})
	})
	w.Run("grok", "-p", "Delegate it", "--always-approve", "--session-id", advisor)
	var r executor.Result
	w.Check(w.Await(model.After("run_task"), func(r *model.Request) bool { return r.Session == advisor }).Decode(&r))
	ended(t, r, executor.Completed, "")
	expect.Equal(t, "changed files", r.Git.ChangedFiles, []string{"answer.txt", "big"})
	expect.Equal(t, "jobs that the worker started", len(w.Model.Requests(model.Saw("The task:\n\nRecurse."))), 0)
}
