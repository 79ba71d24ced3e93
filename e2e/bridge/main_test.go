// Package broker_test puts real servers on a strict fake broker.
package broker_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/broker/brokertest"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

func TestMain(m *testing.M) { rig.Main(m) }

type (
	args    = model.Args
	frame   = brokertest.Frame
	message = brokertest.Message
	content = brokertest.Content
	options = brokertest.Options
)

const brokerDir = "~/.pi/agent/intercom"

func startBroker(t *testing.T, w *rig.World, o options) *brokertest.Broker {
	t.Helper()
	return brokertest.Start(t, w.Path(brokerDir+"/broker.sock"), o)
}

// network is a world with a broker, a peer of theirs with the id pi-1 and the name Pi, and a server of ours with the id ours.
func network(t *testing.T, o options) (*rig.World, *brokertest.Broker, *brokertest.Peer, *server) {
	t.Helper()
	t.Parallel()
	w := rig.New(t)
	broker := startBroker(t, w, o)
	theirs := broker.Join("pi-1", "Pi", "")
	ours := serve(t, w, "ours")
	ours.sees("pi-1", true)
	return w, broker, theirs, ours
}

// server is a process of ours that the test drives as a host would.
type server struct {
	*rig.Client
	t *testing.T
	w *rig.World
}

func serve(t *testing.T, w *rig.World, id string) *server {
	t.Helper()
	w = w.With("GROK_SESSION_ID="+id, "AGENT_INTERCOM_SESSION_ID="+id, "AGENT_INTERCOM_SESSION_NAME=name-of-"+id)
	return &server{w.MCP(rig.AsGrok, host.Product, "mcp"), t, w}
}

func call[Result any](s *server, tool string, arguments any) (result Result) {
	s.Call("intercom_"+tool, arguments, &result)
	return result
}

func (s *server) send(to, text string) tools.Sent {
	return call[tools.Sent](s, "send", args{"to": to, "message": text})
}

func (s *server) read() []tools.Entry {
	return call[tools.Pending](s, "pending", args{"mark_read": true}).Unread
}

// listed is each online peer as id/origin.
func (s *server) listed() (peers []string) {
	for _, peer := range call[tools.Listing](s, "list", args{}).Sessions {
		peers = append(peers, peer.ID+"/"+peer.Origin)
	}
	slices.Sort(peers)
	return peers
}

// sees waits until a foreign peer is online, or is not.
func (s *server) sees(id string, online bool) {
	s.w.Until("the list is right about "+id, func() bool { return slices.Contains(s.listed(), id+"/broker") == online })
}

// brokerIs waits until the status says this of the broker.
func (s *server) brokerIs(state string) {
	s.w.Until("the status says "+state, func() bool { return strings.HasPrefix(call[tools.Status](s, "status", args{}).Broker, state) })
}

// reaches waits until the history gives a message this state.
func (s *server) reaches(id string, state intercom.Progress) (record tools.Record) {
	s.w.Until(id+" is "+string(state), func() bool {
		record = call[tools.History](s, "history", args{"id": id}).Messages[0]
		return record.State == state
	})
	return record
}

func (s *server) refused(tool string, arguments any, reason string) {
	s.t.Helper()
	if result := s.Try("intercom_"+tool, arguments); !result.IsError || !strings.Contains(result.Text, reason) {
		s.t.Errorf("%s was not refused for %q: %.300s", tool, reason, result.Text)
	}
}

func asked(w *rig.World, ask *rig.Pending) (result tools.Asked) {
	w.Check(json.Unmarshal([]byte(ask.Result().Text), &result))
	return result
}

func texts(mail []message) (all []string) {
	for _, m := range mail {
		all = append(all, m.Content.Text)
	}
	return all
}
