package broker

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"agent-intercom/intercom"
	"agent-intercom/intercom/broker/brokertest"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/frame"
	"agent-intercom/internal/host"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testTransport is the transport with a link of the test's choice.
type testTransport struct {
	Transport
	connect func(*intercom.Session) intercom.Link
}

func (t testTransport) Connect(session *intercom.Session) intercom.Link { return t.connect(session) }

// openStore has no broker, but takes mail for its peers.
func openStore(tb testing.TB) *intercom.Store {
	tb.Helper()
	return openWith(tb, tb.TempDir(), func(*intercom.Session) intercom.Link { return switchedOff{} })
}

func openWith(tb testing.TB, dir string, connect func(*intercom.Session) intercom.Link) *intercom.Store {
	tb.Helper()
	store := must(intercom.Open(tb.Context(), dir, testTransport{connect: connect}))
	tb.Cleanup(func() { _ = store.Close() })
	return store
}

func join(tb testing.TB, store *intercom.Store, id string) *intercom.Session {
	tb.Helper()
	session := must(store.Join(intercom.Identity{ID: id, Host: host.Other}))
	tb.Cleanup(session.Close)
	return session
}

// network is a broker, its peer pi-1, and our session on it, which has this much patience.
func network(t *testing.T, patience time.Duration, options brokertest.Options) (*brokertest.Broker, *brokertest.Peer, *intercom.Session) {
	t.Helper()
	t.Parallel()
	dir := must(os.MkdirTemp("", "")) //nolint:usetesting // A test's name would make the socket's path too long.
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	broker := brokertest.Start(t, filepath.Join(dir, "broker.sock"), options)
	theirs := broker.Join("pi-1", "Pi", "")
	store := openWith(t, t.TempDir(), func(session *intercom.Session) intercom.Link { return start(session, broker.Socket, patience) })
	ours := join(t, store, "ours")
	brokertest.Until(t, "we are connected", func() bool { return ours.LinkStates()[Name] == "connected" })
	return broker, theirs, ours
}

func TestABrokerThatFallsSilentIsLeftAndJoinedAgain(t *testing.T) {
	var lists, sends atomic.Int32
	_, theirs, ours := network(t, 2*time.Second, brokertest.Options{Intercept: func(_ *brokertest.Conn, f brokertest.Frame) bool {
		return f.Type == "list" && lists.Add(1) == 1 || f.Type == "send" && sends.Add(1) == 1
	}})
	must(ours.Send(intercom.Draft{To: "pi", Text: "hello"}))
	if mail := theirs.Mail(1); mail[0].Content.Text != "hello" {
		t.Errorf("their mail is %+v", mail)
	}
}

func TestTheBrokerFollowsTheSessionsNameAndID(t *testing.T) {
	broker, _, ours := network(t, time.Minute, brokertest.Options{})
	named := func(id, name string) func() bool {
		return func() bool { session, _ := broker.Session(id); return session.Name == name }
	}
	if err := ours.Rename("A title"); err != nil {
		t.Fatal(err)
	}
	brokertest.Until(t, "the name has changed", named("ours", "A title"))
	must(ours.Readdress("cleared"))
	brokertest.Until(t, "the new id is there", named("cleared", "A title"))
	brokertest.Until(t, "the old id has gone", named("ours", ""))
}

func TestAJobCanAskTheirPeer(t *testing.T) {
	_, theirs, ours := network(t, time.Minute, brokertest.Options{})
	job := must(ours.Store().Join(intercom.Identity{ID: "job-1", Role: intercom.Job}))
	defer job.Close()
	ask := must(job.Send(intercom.Draft{To: must(job.Resolve("pi")).ID, Text: "which?", Kind: intercom.NeedsAdvisor}))[0]
	answer := brokertest.Text("a1", "this one")
	answer.ReplyTo = theirs.Mail(1)[0].ID
	theirs.Send("job-1", answer)
	if mail, _, err := job.Pending(t.Context(), intercom.Reading{}); err != nil || len(mail) != 1 || mail[0].ReplyTo != ask.ID {
		t.Errorf("the job has %+v, %v", mail, err)
	}
}

func TestMailThatIsNotStoredIsNotAcknowledged(t *testing.T) {
	var acknowledged atomic.Value
	broker, _, ours := network(t, time.Minute, brokertest.Options{Intercept: func(_ *brokertest.Conn, f brokertest.Frame) bool {
		if f.Type == "message_received" {
			acknowledged.CompareAndSwap(nil, f.DeliveryID)
		}
		return false
	}})
	broker.With("ours", func(c *brokertest.Conn) {
		for i, fields := range []string{
			`"from":{"id":"pi-1"},"message":{"id":"a","content":{"text":"x","attachments":"none"}}`,
			`"from":{},"message":{"id":"b","content":{"text":"x"}}`,
			`"from":{"id":"pi-1"},"message":{"id":"c","content":{"text":"x","attachments":[{}` + strings.Repeat(",{}", 16) + `]}}`,
			`"from":{"id":"pi-1","new":1},"message":{"id":"d","content":{"text":"good","team":"no team","control":{}}}`,
		} {
			c.Send(json.RawMessage(fmt.Appendf(nil, `{"type":"message","deliveryId":"%d",%s}`, i, fields)))
		}
	})
	brokertest.Until(t, "one is acknowledged", func() bool { return acknowledged.Load() != nil })
	mail, _, err := ours.Pending(t.Context(), intercom.Reading{})
	if err != nil || acknowledged.Load() != "3" || len(mail) != 1 || mail[0].Text != "good" || mail[0].Team != "" {
		t.Errorf("the first acknowledged is %v, and the mail %+v, %v", acknowledged.Load(), mail, err)
	}
}

func TestMailIsAcknowledgedOnlyOnceStored(t *testing.T) {
	_, theirs, ours := network(t, time.Minute, brokertest.Options{AckTimeout: time.Minute})
	writer := must(presence.Lock(filepath.Join(string(ours.Store().Root()), "write.lock")).Take())
	theirs.Write(brokertest.Frame{Type: "send", To: "ours", Message: new(brokertest.Text("m1", "hello"))})
	time.Sleep(300 * time.Millisecond) // Time to go wrong in. A slow machine can only make this pass.
	if early := theirs.Frames("delivered"); len(early) > 0 {
		t.Error("it was acknowledged while the store was locked")
	}
	_ = writer.Close()
	brokertest.Until(t, "it is acknowledged", func() bool { return len(theirs.Frames("delivered")) > 0 })
	if self := must(ours.Self()); self.Unread != 1 {
		t.Errorf("%d unread", self.Unread)
	}
}

func TestATeamFileThatIsAPipeHoldsNothingUp(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "named-teams.json"), 0o600); err != nil {
		t.Fatal(err)
	}
	if teams := (&Bridge{socket: filepath.Join(dir, "broker.sock")}).Teams(); teams != nil {
		t.Errorf("got %v", teams)
	}
}

func TestAFrameCostsMemoryInProportionToItsSize(t *testing.T) {
	many := "[" + strings.Repeat("{},", maxFrame/2) + "{}]"
	for _, text := range []string{`{"type":"sessions","sessions":` + many + `}`, `{"type":"message","message":{"content":{"attachments":` + many + `}}}`} {
		data := must(frame.Encode(json.RawMessage(text)))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(readEvent(bytes.NewReader(data)))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 10*uint64(len(data)) {
			t.Errorf("%.20s: %d bytes took %d", text, len(data), used)
		}
	}
}

func TestTheRosterIsBounded(t *testing.T) {
	c, _ := recordedConnection(t, join(t, openStore(t), "ours"))
	must(c.handle(event{Type: "sessions"}))
	long := strings.Repeat("x", 10_000)
	for i := range 2 * maxSessions {
		must(c.handle(event{Type: "session_joined", Session: session{ID: fmt.Sprint(i), Name: long, Cwd: long, Model: long, Status: long, Instance: long}}))
	}
	if size := len(must(json.Marshal(c.roster))); len(c.roster) != maxSessions || size > maxSessions*6000 {
		t.Errorf("it holds %d peers in %d bytes", len(c.roster), size)
	}
}

// recorder is a connection that keeps what is written to it.
type recorder struct {
	net.Conn
	written bytes.Buffer
}

func (r *recorder) Write(data []byte) (int, error)   { return r.written.Write(data) }
func (r *recorder) SetWriteDeadline(time.Time) error { return nil }

// recordedConnection is a connection that the test drives by hand.
func recordedConnection(t *testing.T, ours *intercom.Session) (*connection, *recorder) {
	t.Helper()
	b, conn := &Bridge{session: ours, gateway: ours.Gateway(Name), losses: map[string]int{}, firstTryDone: func() {}}, &recorder{}
	t.Cleanup(b.gateway.Disconnect)
	return newConnection(b, conn, nil), conn
}

// FuzzBrokerFrames plays each line of its input as a frame. Whatever they say, our own peers and their mail stay as they were.
func FuzzBrokerFrames(f *testing.F) {
	const roster = `{"type":"registered"}` + "\n" + `{"type":"sessions","sessions":[{"id":"pi-1","name":"Pi","pid":1.5}]}` + "\n"
	f.Add(roster + `{"type":"message","deliveryId":"d","from":{"id":"pi-1"},"message":{"id":"m","expectsReply":true,"replyTo":"x","content":{"text":"hi","team":"t","attachments":[{"type":"file","name":"n","content":"c"}]}}}`)
	f.Add(roster + `{"type":"message","deliveryId":"d","from":{"id":"other","name":"ours"},"message":{"id":"m","content":{"text":"\u0000\ud800"}}}`)
	f.Add(roster + `{"type":"session_joined","session":{"id":"away","pid":1e300}}` + "\n" + `{"type":"presence_update","session":{"id":"@\n"}}` + "\n" + `{"type":"session_left","sessionId":"away"}`)
	f.Add(roster + `{"type":"delivery_accepted","messageId":"ID"}` + "\n" + `{"type":"delivered","messageId":"ID"}`)
	f.Add(roster + `{"type":"delivery_failed","messageId":"ID","code":"MUTUAL_ASK"}` + "\n" + `{"type":"error","code":"INVALID_REQUEST"}`)
	f.Add(`null` + "\n" + `{"type":"sessions","sessions":7}` + "\n" + `{"type":`)
	f.Fuzz(func(t *testing.T, input string) {
		store := openStore(t)
		ours, other := join(t, store, "ours"), join(t, store, "other")
		join(t, store, "away").Close()
		c, conn := recordedConnection(t, ours)
		if err := c.gateway.Update([]intercom.BrokerPeer{{ID: "pi-1"}}, nil); err != nil {
			t.Fatal(err)
		}
		ask := must(ours.Send(intercom.Draft{To: "pi-1", Text: "out", ExpectsReply: true}))[0]
		for line := range strings.Lines(strings.ReplaceAll(input, `"ID"`, `"`+ask.ID+`"`)) {
			e, err := readEvent(bytes.NewReader(append(binary.BigEndian.AppendUint32(nil, uint32(len(line))), line...)))
			if err == nil {
				_, err = c.handle(e)
			}
			if err != nil {
				c.abandon(err)
				break
			}
			c.storeRoster()
			must(c.dispatch())
			c.full = 0
		}

		for conn.written.Len() > 0 {
			if err := frame.Read(&conn.written, maxFrame, new(request)); err != nil {
				t.Fatalf("we wrote a bad frame: %v", err)
			}
		}
		for _, id := range []string{"ours", "other", "away"} {
			if got := must(other.Send(intercom.Draft{To: id, Text: "native"}))[0].Peer; got.ID != id || got.Name != id || got.Host != host.Other || got.Online == (id == "away") {
				t.Errorf("%s has become %+v", id, got)
			}
		}
		mail, _, err := ours.Pending(t.Context(), intercom.Reading{})
		for _, m := range must(mail, err)[:len(mail)-1] {
			if m.From.Transport != Name {
				t.Errorf("the broker spoke for %+v", m.From)
			}
		}
	})
}

// FuzzReadEvent covers what comes before the store, and so runs far faster: any bytes give an error, or
// mail that is within our limits.
func FuzzReadEvent(f *testing.F) {
	f.Add(must(frame.Encode(event{Type: "message", From: session{ID: "pi-1"}, Message: message{ID: "m", Content: content{
		Text: "hi", Team: "alpha", Attachments: []intercom.Attachment{{Type: "snippet", Name: "n", Content: "c"}}}}})))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, '{'})
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := readEvent(bytes.NewReader(data))
		if err != nil {
			return
		}
		draft, err := incoming(e)
		if err != nil {
			return
		}
		odd := slices.ContainsFunc(draft.Attachments, func(a intercom.Attachment) bool {
			return !slices.Contains([]string{"file", "snippet", "context"}, a.Type)
		})
		if odd || len(draft.Attachments) > intercom.MaxAttachments || !utf8.ValidString(draft.Text) || draft.Team != "" && !intercom.IsTeamName(draft.Team) {
			t.Errorf("we would store %+v", draft)
		}
	})
}
