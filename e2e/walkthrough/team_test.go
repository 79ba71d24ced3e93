package walkthrough

import (
	"strings"
	"sync"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/view"
)

type args = model.Args

// team is the model of every session in the story. A session acts only on mail that it has read.
type team struct {
	w *rig.World

	mu      sync.Mutex
	planned map[string][]model.Reply // by session
	results int                      // how many the lead has had
	request string                   // the id of the lead's own task
}

func newTeam(w *rig.World) *team { return &team{w: w, planned: map[string][]model.Reply{}} }

func (t *team) answer(r *model.Request) model.Reply {
	t.mu.Lock()
	defer t.mu.Unlock()
	plan := t.planned[r.Session]
	var pending view.Pending
	if r.Called() == "intercom_pending" && r.Decode(&pending) == nil {
		for _, mail := range pending.Unread {
			plan = append(plan, t.respond(mail)...)
		}
	}
	if r.Has("unread. Call intercom_pending") {
		plan = append(plan, model.Intercom("intercom_pending", args{"mark_read": true}))
	}
	if r.Has("The task:") { // Only a job's worker is prompted like this.
		plan = append(plan, model.Shell("echo 200 >health.txt"))
	}
	if len(plan) == 0 {
		return model.Say("Done for now.")
	}
	t.planned[r.Session] = plan[1:]
	return plan[0]
}

func (t *team) respond(mail view.Entry) []model.Reply {
	switch {
	case strings.HasPrefix(mail.Text, "Have api"):
		t.request = mail.ContextID
		return []model.Reply{task("api", "Add a health check."), task("docs", "Describe the health check.")}
	case strings.HasPrefix(mail.Text, "Add"):
		return []model.Reply{model.Shell("echo 500 >health.txt"), completed(mail.ContextID, "It is added.")}
	case strings.HasPrefix(mail.Text, "Describe"):
		write := model.Call("Write", args{"file_path": t.w.Path("README.md"), "content": "There is a health check.\n"})
		return []model.Reply{write, completed(mail.ContextID, "It is described.")}
	case strings.HasPrefix(mail.Text, "It is"):
		t.results++
		if t.results == 2 {
			return []model.Reply{completed(t.request, "Both are done.")}
		}
	case strings.HasPrefix(mail.Text, "Run the tests"):
		return []model.Reply{model.Shell("./test.sh"), model.Intercom("intercom_reply", args{"message": "They fail."})}
	case strings.HasPrefix(mail.Text, "Log"):
		return []model.Reply{model.Shell("touch log.txt"), completed(mail.ContextID, "It is logged.")}
	}
	return nil
}

func task(to, text string) model.Reply {
	return model.Intercom("intercom_send", args{"to": to, "kind": "task", "message": text})
}

func completed(id, text string) model.Reply {
	return model.Intercom("intercom_reply", args{"contextId": id, "status": "completed", "message": text})
}
