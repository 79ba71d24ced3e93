package main

import (
	"fmt"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/codex"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/host/opencode"
)

func init() { scenario("hosts/requests", hostsRequests) }

// receiver is a real host that opens with the plugin in ~/plugin installed.
type receiver struct {
	kind    host.Kind
	install string
	open    func(*rig.World) *rig.Terminal
	// released means that the last release works with this host.
	released bool
}

var receivers = []receiver{
	{grok.Kind, "grok plugin install ~/plugin --trust", func(w *rig.World) *rig.Terminal {
		w.Leader()
		return w.Grok("--leader").Terminal
	}, true},
	{claude.Kind, "claude plugin install agent-intercom --marketplace ~/plugin", func(w *rig.World) *rig.Terminal { return w.Claude().Terminal }, true},
	{codex.Kind, "codex plugin marketplace add ~/plugin && codex plugin add agent-intercom@agent-intercom", func(w *rig.World) *rig.Terminal { return w.Codex().Terminal }, false},
	{opencode.Kind, "true", func(w *rig.World) *rig.Terminal { return w.OpenCode() }, false}, // Setup installs its plugin.
}

// hostsRequests counts what the receiver of an ask or a task pays: its model requests, the bytes that they add to
// its conversation, and the bytes that they send in all.
func hostsRequests(b *bench) {
	fmt.Printf("  %-44s %8s %12s %12s\n", "", "requests", "bytes added", "bytes sent")
	count := func(r receiver, build, plugin string) {
		counted := rig.Scope(func(t rig.T) {
			w := rig.New(t)
			w.Run("cp", "-R", plugin, w.Path("~/plugin"))
			w.Run("sh", "-c", r.install+" && ~/plugin/plugin/launch agent-intercom setup --yes")
			countRequests(w, r, build)
		})
		if !counted {
			b.Errorf("%s with %s was not counted", r.kind, build)
		}
	}
	for _, r := range receivers {
		if r.released {
			count(r, "last release", rig.Released())
		}
		count(r, "this build", b.Plugin())
	}
}

func countRequests(w *rig.World, r receiver, build string) {
	const question = "Which port does the API use?"
	sender := &agent{Client: w.MCP("bench", w.Installed(host.Product), "mcp"), world: w}
	w.Model.Script(model.MailReader("8080"))
	window := r.open(w)
	idle := func() string { return sender.awaitIdle(ofHost(r.kind)) }
	ask := func(id string) {
		sender.Call("intercom_ask", model.Args{"to": id, "message": question}, new(view.Asked))
	}
	task := func(id string) {
		sender.Call("intercom_send", model.Args{"to": id, "kind": "task", "message": question}, new(view.Sent))
		sender.Call("intercom_pending", model.Args{"mark_read": true, "wait_ms": 60_000}, new(view.Pending))
	}
	// The first turn of any session carries the host's own preamble, which is no cost of mail.
	idle()
	window.Say("hello")
	window.See("Done.")
	for i, exchange := range []func(id string){ask, ask, task} {
		id := idle()
		before := w.Model.Requests()
		exchange(id)
		idle()
		requests := w.Model.Requests()[len(before):]
		sent := 0
		for _, request := range requests {
			sent += len(request.Body)
		}
		added := len(requests[len(requests)-1].Body) - len(before[len(before)-1].Body)
		what := []string{"first ask", "later ask", "task"}[i]
		fmt.Printf("  %-44s %8d %12d %12d\n", fmt.Sprintf("%s, %s, %s", r.kind, build, what), len(requests), added, sent)
	}
}
