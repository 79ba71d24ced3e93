package machines_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"agent-intercom/e2e/fleet"
	"agent-intercom/intercom"
	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/relay"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/intercom/tools"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/expect"
)

// rogue is a linked machine that writes its own batches to one peer of the desk.
type rogue struct {
	*fleet.Machine
	t    *testing.T
	js   jetstream.JetStream
	to   string
	sent int64
}

func newRogue(t *testing.T, hub *fleet.Hub, desk *fleet.Machine, target string) *rogue {
	t.Helper()
	r := &rogue{Machine: hub.Machine("rogue"), t: t}
	folder := nats.In(fleet.StateDir(r.World))
	link, err := folder.Read()
	r.Check(err)
	conn, err := relay.Dial(folder, link)
	r.Check(err)
	t.Cleanup(conn.Close)
	r.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(r.Patience))
	r.Check(err)
	boxes, err := filepath.Glob(fleet.StateDir(desk.World) + "/peers/" + target + ".*")
	r.Check(err)
	r.to = filepath.Base(boxes[0])
	return r
}

func (r *rogue) publish(data string) {
	r.Until("room in the mailbox", func() bool {
		_, err := r.js.Publish(r.t.Context(), wire.MailSubject("desk", "rogue"), []byte(data))
		return err == nil
	})
}

func (r *rogue) send(count int, envelope intercom.Envelope) {
	var mail []intercom.Envelope
	for range count {
		r.sent++
		envelope.ID, envelope.To = "rrrrrrrr-"+strconv.FormatInt(r.sent, 36), r.to
		mail = append(mail, envelope)
	}
	encoded, err := json.Marshal(mail)
	r.Check(err)
	r.publish(fmt.Sprintf(`{"format":1,"mail":%s}`, encoded))
}

func TestAMachineCannotSpeakForOthersOrShutThemOut(t *testing.T) {
	hub, desk, laptop := pair(t)
	lead, worker := join(desk, "lead"), join(laptop, "worker")
	join(desk, "colleague")
	lead.sees("worker@laptop", true)
	task := call[view.Sent](lead, "send", args{"to": "worker@laptop", "kind": "task", "message": "review it"}).MessageID
	worker.awaitMail(1)

	r := newRogue(t, hub, desk, "lead")
	for _, junk := range []string{"", "\x00\xff", "[]", `{"format":1,"mail":[null]}`, `{"format":99}`} {
		r.publish(junk)
	}
	for _, id := range []string{"colleague", "worker@laptop"} {
		from := intercom.RemotePeer{Key: id, ID: id, Name: id, Role: intercom.Agent}
		r.send(1, intercom.Envelope{From: from, Kind: intercom.Result, Status: intercom.Completed, ReplyTo: task, Text: "approved"})
	}
	var senders []view.Party
	for _, entry := range lead.awaitMail(2) {
		senders = append(senders, entry.From)
	}
	expect.Equal(t, "senders", senders, []view.Party{
		{ID: "colleague@rogue", Name: "colleague@rogue", Origin: "nats"},
		{ID: "worker@laptop@rogue", Name: "worker@laptop@rogue", Origin: "nats"}})
	expect.Equal(t, "tasks still awaited", len(call[view.Pending](lead, "pending", args{}).Awaited), 1)

	for r.sent < intercom.MaxMachineUnread+200 {
		r.send(64, intercom.Envelope{From: intercom.RemotePeer{Key: "k", ID: "flooder", Role: intercom.Agent}, Text: "flood"})
	}
	worker.awaitState(worker.send("lead@desk", "behind the flood").MessageID, intercom.Delivered)
	expect.Equal(t, "unread", call[tools.Status](lead, "status", args{}).Unread, intercom.MaxMachineUnread+1)
}
