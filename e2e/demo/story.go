package main

import (
	"strings"
	"sync"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/executor"
	"agent-intercom/executor/worker"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/inert"
)

const (
	request  = "Have Grok make ./test.sh pass."
	testFile = "./test.sh"
	closing  = "Grok fixed slug.sh, and the test passes."

	slugScript = `#!/bin/sh
# Prints a title as it goes into a URL.
echo "$1" | tr A-Z a-z
`
	testScript = `#!/bin/sh
got=$(./slug.sh 'Hello, World!')
[ "$got" = hello-world ] || { echo "FAIL: got '$got', want 'hello-world'"; exit 1; }
echo PASS
`
)

// story is all that the model says, in both roles. Everything else is done by the real programs.
type story struct {
	project string
	pause   time.Duration
	tell    func(who, what string)

	mu       sync.Mutex
	grokStep int
	// outcome gets the last that Claude is told of the job.
	outcome chan executor.Result
}

func (s *story) answer(r *model.Request) model.Reply {
	time.Sleep(s.pause)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Host == claude.Kind {
		return s.claude(r)
	}
	return s.grok(r)
}

func (s *story) claude(r *model.Request) model.Reply {
	var pending tools.Pending
	var result executor.Result
	switch {
	case r.Has(request):
		s.tell("Claude", "calls run_task in the background, with "+testFile+" as the check, and goes idle.")
		fallthrough
	case r.Called() == "run_task" && r.Has("No such tool"): // Claude Code is still listing them.
		return model.Intercom("run_task", model.Args{"prompt": "Fix slug.sh so that ./test.sh passes.", "cwd": s.project,
			"verify_command": testFile, "protect": []string{"test.sh"}, "background": true})
	case r.Called() == "run_task" && (r.Decode(&result) != nil || !result.OK):
		s.outcome <- executor.Result{Error: r.Result()}
	case r.Called() == "intercom_pending" && r.Decode(&pending) == nil && len(pending.Unread) > 0:
		mail := pending.Unread[0]
		if mail.AskID != "" {
			s.tell("Claude", "reads the question, and answers with intercom_reply.")
			return model.Intercom("intercom_reply", tools.ReplyArgs{AskID: mail.AskID, Message: `Spell it "and": R&D becomes r-and-d.`})
		}
		s.tell("Claude", "reads the result, and fetches the evidence with task_status.")
		return model.Intercom("task_status", model.Args{"job_id": mail.From.Name})
	case r.Called() == "task_status":
		if r.Decode(&struct{ Result *executor.Result }{&result}) != nil {
			result.Error = r.Result()
		}
		s.outcome <- result
		return model.Say(closing)
	case r.Has(presence.Automated):
		s.tell("Claude", "is woken by mail. Nobody typed, and nothing polled.")
		return model.Intercom("intercom_pending", tools.PendingArgs{MarkRead: true})
	}
	return model.Say("Grok is at work. I will be woken when it has news.")
}

func (s *story) grok(r *model.Request) model.Reply {
	switch s.grokStep++; s.grokStep {
	case 1:
		s.tell("Grok", "starts in a sandbox, and reads the code.")
		return model.Shell("cat slug.sh test.sh")
	case 2:
		s.tell("Grok", "needs a decision, and asks its advisor.")
		return model.Call("ask_user_question", model.Args{"questions": []worker.Question{{
			Text:    "The test does not say what becomes of &. Which do you want?",
			Options: []worker.Option{{Label: "Drop it", Description: "r-d"}, {Label: "Spell it out", Description: "r-and-d"}},
		}}})
	case 3:
		s.tell("Grok", "has the answer in the same turn, edits slug.sh and says that it is done.")
		return rewrite(`echo "$1" | tr A-Z a-z | sed -E 's/&/ and /g; s/[^a-z0-9]+/-/g'`)
	case 5:
		_, failure, _ := strings.Cut(r.NewText(), "FAIL")
		failure, _, _ = strings.Cut(failure, "\n")
		s.tell("Verify", "runs "+testFile+" and sends Grok the output: FAIL"+inert.Line(failure))
		s.tell("Grok", "takes off the dash at the end.")
		return rewrite(`echo "$1" | tr A-Z a-z | sed -E 's/&/ and /g; s/[^a-z0-9]+/-/g; s/^-|-$//g'`)
	}
	return model.Say("slug.sh now joins words with dashes and spells out &.")
}

func rewrite(lastLine string) model.Reply {
	head, _, _ := strings.Cut(slugScript, "echo")
	return model.Shell("cat >slug.sh <<'END'\n" + head + lastLine + "\nEND")
}
