package main

import (
	"fmt"
	"slices"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/grok"
)

func init() { scenario("hosts/requests", hostsRequests) }

// receiver is a real host that opens with the plugin in ~/plugin installed.
type receiver struct {
	kind    host.Kind
	install string
	open    func(*rig.World) *rig.Session
}

// hostsRequests counts what the receiver of an ask or a task pays: its model requests, the bytes that they add to
// its conversation, and the bytes that they send in all.
func hostsRequests(b *bench) {
	const setup = "~/plugin/plugin/launch agent-intercom setup --yes"
	receivers := []receiver{
		{grok.Kind, "grok plugin install ~/plugin --trust && " + setup, func(w *rig.World) *rig.Session { w.Leader(); return w.Grok("--leader") }},
		{claude.Kind, "claude plugin install agent-intercom --marketplace ~/plugin && " + setup, func(w *rig.World) *rig.Session { return w.Claude() }},
	}
	fmt.Printf("  %-44s %8s %12s %12s\n", "", "requests", "bytes added", "bytes sent")
	for _, r := range receivers {
		for _, build := range [][2]string{{"last release", rig.Released()}, {"this build", b.Plugin()}} {
			counted := rig.Scope(func(t rig.T) {
				w := rig.New(t)
				w.Run("cp", "-R", build[1], w.Path("~/plugin"))
				w.Run("sh", "-c", r.install)
				countRequests(w, r, build[0])
			})
			if !counted {
				b.Fatalf("%s with %s was not counted", r.kind, build[0])
			}
		}
	}
}

func countRequests(w *rig.World, r receiver, build string) {
	const question = "Which port does the API use?"
	sender, session := w.MCP("bench", w.Installed(host.Product), "mcp"), r.open(w)
	id := string(r.kind) + "-" + session.ID
	idle := func() {
		w.Until(id+" to be idle", func() bool {
			var listing tools.Listing
			sender.Call("intercom_list", model.Args{}, &listing)
			return slices.ContainsFunc(listing.Sessions, func(s tools.Session) bool { return s.ID == id && s.Route != "" && s.Activity == "idle" })
		})
	}
	ask := func() { sender.Call("intercom_ask", model.Args{"to": id, "message": question}, new(tools.Asked)) }
	task := func() {
		sender.Call("intercom_send", model.Args{"to": id, "kind": "task", "message": question}, new(tools.Sent))
		sender.Call("intercom_pending", model.Args{"mark_read": true, "wait_ms": 60_000}, new(tools.Pending))
	}
	session.Script(model.MailReader("8080"))
	// The first turn of any session carries the host's own preamble, which is no cost of mail.
	idle()
	session.Say("hello")
	session.See("Done.")
	for i, exchange := range []func(){ask, ask, task} {
		idle()
		before := w.Model.Requests(session.Owns)
		exchange()
		idle()
		requests := w.Model.Requests(session.Owns)[len(before):]
		sent := 0
		for _, request := range requests {
			sent += len(request.Body)
		}
		added := len(requests[len(requests)-1].Body) - len(before[len(before)-1].Body)
		what := []string{"first ask", "later ask", "task"}[i]
		fmt.Printf("  %-44s %8d %12d %12d\n", fmt.Sprintf("%s, %s, %s", r.kind, build, what), len(requests), added, sent)
	}
}
