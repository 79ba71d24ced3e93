package broker_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/broker/brokertest"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
)

func TestTheHistorySaysHowFarMailGot(t *testing.T) {
	w, broker, theirs, ours := network(t, options{AckTimeout: time.Hour, Intercept: func(from *brokertest.Conn, f frame) bool {
		switch {
		case f.Type != "send":
			return false
		case f.Message.Content.Text == "refuse me":
			from.Send(frame{Type: "delivery_failed", MessageID: f.Message.ID, Code: "INVALID_MESSAGE"})
		case f.Message.Content.Text == "hang up on me":
			from.Send(frame{Type: "error", Code: "INVALID_REQUEST"})
			from.SendRaw(nil)
		case f.Message.Content.Text == "crash on me":
			from.SendRaw(nil)
		default:
			return false
		}
		return true
	}})
	ask := asked(w, ours.Start("intercom_ask", args{"to": "pi", "message": "refuse me", "timeout_ms": 90_000}))
	if ask.Ended != intercom.Bounced || !strings.Contains(ask.Reason, "INVALID_MESSAGE") {
		t.Errorf("a refused ask ended as %+v", ask)
	}
	expect.Equal(t, "the cause", ours.reaches(ask.MessageID, intercom.Undelivered).Cause, "INVALID_MESSAGE")
	ours.reaches(ours.send("pi", "hang up on me").MessageID, intercom.Undelivered)
	ours.reaches(ours.send("pi", "crash on me").MessageID, intercom.Unconfirmed)

	theirs.Paused.Store(true)
	paused, behind := ours.send("pi", "while paused"), ours.send("pi", "behind it")
	ours.reaches(paused.MessageID, intercom.Sent)
	theirs.Mail(1)
	theirs.Paused.Store(false)
	broker.With("ours", func(c *brokertest.Conn) {
		c.Send(frame{Type: "delivery_failed", MessageID: paused.MessageID, Code: "DELIVERY_TIMEOUT", Accepted: true})
	})
	expect.Equal(t, "the cause", ours.reaches(paused.MessageID, intercom.Unconfirmed).Cause, "DELIVERY_TIMEOUT")
	ours.reaches(behind.MessageID, intercom.Delivered)
	expect.Equal(t, "their mail", texts(theirs.Mail(2)), []string{"while paused", "behind it"})
}

func TestMailInFlightAtAKillGoesAgainUnderItsID(t *testing.T) {
	w, broker, theirs, ours := network(t, options{AckTimeout: time.Hour})
	theirs.Paused.Store(true)
	first, second := ours.send("pi", "first"), ours.send("pi", "second")
	theirs.Mail(1)
	ours.Kill()
	theirs.Paused.Store(false)
	theirs.Write(frame{Type: "message_received", DeliveryID: theirs.Frames("message")[0].DeliveryID})
	theirs.Send("pi-1", brokertest.Text("m1", "the broker has that by now"))
	w.Until("we have left", func() bool { gone, _ := broker.Session("ours"); return gone.ID == "" })

	ours = serve(t, w, "ours")
	ours.reaches(first.MessageID, intercom.Delivered)
	ours.reaches(second.MessageID, intercom.Delivered)
	expect.Equal(t, "their mail", texts(theirs.Mail(3)), []string{"first", "the broker has that by now", "second"})
}

func TestMailForAnAbsentPeerWaitsAndReachesNobodyElse(t *testing.T) {
	_, broker, theirs, ours := network(t, options{})
	similar := broker.Join("pi-10", "", "")
	theirs.Leave()
	ours.sees("pi-1", false)
	ours.sees("pi-10", true)
	ours.send("pi-1", "for pi-1")
	ours.send("pi-10", "for pi-10")
	expect.Equal(t, "the mail of the longer id", texts(similar.Mail(1)), []string{"for pi-10"})
	expect.Equal(t, "their mail on return", texts(broker.Join("pi-1", "Pi", "").Mail(1)), []string{"for pi-1"})
}

func TestNoBrokerDisturbsOurOwnMail(t *testing.T) {
	raw := func(text string) func(*brokertest.Conn) {
		return func(c *brokertest.Conn) { c.SendRaw(append([]byte{0, 0, 0, byte(len(text))}, text...)) }
	}
	for name, answer := range map[string]func(*brokertest.Conn){
		"silent":       func(*brokertest.Conn) {},
		"hangs up":     func(c *brokertest.Conn) { c.SendRaw(nil) },
		"not JSON":     raw("{nonsense"),
		"wrong types":  raw(`{"type":"sessions","sessions":[7,null,{"id":["a"]}]}`),
		"huge frame":   func(c *brokertest.Conn) { c.SendRaw([]byte{0xff, 0xff, 0xff, 0xff}) },
		"half a frame": func(c *brokertest.Conn) { c.SendRaw([]byte{0, 0, 1, 0, '{'}) },
		"says we left": func(c *brokertest.Conn) {
			c.Send(frame{Type: "sessions", Sessions: []brokertest.Session{{ID: "a", Name: "taken"}, {ID: "b", Name: "taken"}}})
			c.Send(frame{Type: "session_left", SessionID: "a"})
			c.Send(frame{Type: "session_left", SessionID: "b"})
		},
		"floods the roster": func(c *brokertest.Conn) {
			c.Send(frame{Type: "sessions"})
			for i := range 1000 {
				c.Send(frame{Type: "session_joined", Session: &brokertest.Session{ID: fmt.Sprint("ghost-", i)}})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			var met atomic.Int32
			startBroker(t, w, options{Intercept: func(from *brokertest.Conn, _ frame) bool {
				answer(from)
				met.Add(1)
				return true
			}})
			a := serve(t, w, "a")
			b := serve(t, w, "b")
			w.Until("both have met the broker", func() bool { return met.Load() >= 2 })
			ask := a.Start("intercom_ask", args{"to": "name-of-b", "message": "there?", "timeout_ms": 90_000})
			question := call[tools.Pending](b, "pending", args{"wait_ms": 90_000}).Unread[0]
			call[tools.Sent](b, "reply", args{"askId": question.AskID, "message": "yes"})
			expect.Equal(t, "the ask", asked(w, ask).Ended, intercom.Answered)
			if active := call[tools.Status](a, "status", args{}).ActiveSessions; active < 2 || active > 2+128 {
				t.Errorf("%d sessions are online", active)
			}
			a.Close()
			b.Close()
		})
	}
}

func TestAFullBroker(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	broker := startBroker(t, w, options{})
	var peers []*brokertest.Peer
	for i := range 128 {
		peers = append(peers, broker.Join(fmt.Sprint("pi-", i), "", ""))
	}
	ours := serve(t, w, "ours")
	ours.brokerIs("not connected: the broker refused with TOO_MANY_SESSIONS")
	peers[127].Leave()
	ours.brokerIs("connected")
	expect.Equal(t, "the peers online", call[tools.Status](ours, "status", args{}).ActiveSessions, 128)
	for i, peer := range peers[:65] {
		asked(w, ours.Start("intercom_ask", args{"to": fmt.Sprint("pi-", i), "message": "there?", "timeout_ms": 1}))
		expect.Equal(t, "it is within the limit on open asks", peer.Mail(1)[0].ExpectsReply, i < 64)
	}
}
