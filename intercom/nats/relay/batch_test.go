package relay

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"agent-intercom/intercom"
	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/excerpt"
)

func TestTheLargestBatchAndRosterFit(t *testing.T) {
	largest := intercom.Envelope{Text: strings.Repeat("\x01", intercom.MaxText)} // A closing text is not measured as JSON.
	b := batch{}
	for i := range maxEnvelopes {
		largest.ID = fmt.Sprint("id-", i)
		b.Mail = append(b.Mail, largest)
		if i == 3 {
			largest.Text = "small"
		}
	}
	for range maxReports {
		id := "abcdefgh-zzzzzzzzzzzz"
		b.Reports = append(b.Reports, intercom.Report{ID: id, Progress: intercom.Undelivered, Cause: strings.Repeat("x", intercom.MaxSummary)})
		b.Read, b.Heard = append(b.Read, id), append(b.Heard, id)
	}
	data := b.encode()
	if got, err := decodeBatch(data); err != nil || len(data) > wire.MaxPayload || len(got.Mail) != 1 || got.Through != "id-0" {
		t.Errorf("%d bytes with %d envelopes through %q: %v", len(data), len(got.Mail), got.Through, err)
	}

	var roster intercom.Roster
	for range intercom.MaxRosterPeers {
		roster.Peers = append(roster.Peers, intercom.RemotePeer{Cwd: strings.Repeat("/folder", 500), Succeeds: make([]string, 8)})
	}
	for range intercom.MaxRosterTeams {
		roster.Teams = append(roster.Teams, intercom.RemoteTeam{Members: make([]string, intercom.MaxRosterPeers)})
	}
	data = encodeRoster(roster)
	if got, err := decodeRoster(data); err != nil || len(data) > wire.MaxRoster || len(got.Peers) < 100 {
		t.Errorf("%d bytes with %d peers: %v", len(data), len(got.Peers), err)
	}
}

func TestWhatIsNotDecoded(t *testing.T) {
	for data, want := range map[string]string{
		``:                           "not well formed",
		`{"mail":[]}`:                "not well formed",
		`{"format":1,"mail":{}}`:     "not well formed",
		`{"format":2,"mail":"text"}`: "update Agent Intercom",
		`{"format":1,"mail":[{}` + strings.Repeat(",{}", maxEnvelopes) + `]}`:                "over a limit",
		`{"format":1,"mail":[{"attachments":[{}` + strings.Repeat(",{}", maxValues) + `]}]}`: "over a limit",
	} {
		if _, err := decodeBatch([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: %v", data, err)
		}
	}
	commas := batch{Mail: []intercom.Envelope{{Text: `\"` + strings.Repeat(",", 2*maxValues)}}}
	if _, err := decodeBatch(commas.encode()); err != nil {
		t.Errorf("commas in a text: %v", err)
	}
}

// FuzzDecoding needs no store, and so is much quicker than FuzzWhatAMachineSends.
func FuzzDecoding(f *testing.F) {
	f.Add([]byte(`{"format":1,"mail":[{"id":"a-1","text":"\\\",","options":["x"]}],"reports":[{"id":"b-2"}],"read":["c-3"],"missing":true}`))
	f.Add([]byte(`{"format":1,"peers":[{"key":"k","succeeds":["j"]}],"teams":[{"name":"t","members":["k@far"]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if b, err := decodeBatch(data); err == nil {
			again, err := decodeBatch(b.encode())
			if diff := cmp.Diff(b, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Errorf("a batch does not survive encoding: %v\n%s", err, diff)
			}
			if values := len(b.Mail) + len(b.Reports) + len(b.Read) + len(b.Heard); values > excerpt.CountValues(data)+1 {
				t.Errorf("%d values were decoded, and %d counted", values, excerpt.CountValues(data))
			}
		}
		if roster, err := decodeRoster(data); err == nil && len(data) < wire.MaxRoster/32 {
			again, err := decodeRoster(encodeRoster(roster))
			if diff := cmp.Diff(roster, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Errorf("a roster does not survive encoding: %v\n%s", err, diff)
			}
		}
	})
}

// FuzzWhatAMachineSends gives a store any roster and batch from another machine. Nothing may fail in the store,
// change a local peer, or arrive under a name that is not that machine's.
func FuzzWhatAMachineSends(f *testing.F) {
	const peer = `{"key":"k","id":"w","name":"w","role":"agent","online":true}`
	envelope := func(rest string) string {
		return `{"format":1,"mail":[{"id":"abcdefgh-1","to":"TO","text":"hi","from":` + rest + `}]}`
	}
	f.Add(`{"format":1,"peers":[`+peer+`],"teams":[{"name":"t","manager":"k@far","members":["TO@near"]}]}`, envelope(peer+`,"kind":"task","team":"t@far"`))
	f.Add(`{"format":1,"peers":[{"key":"TO","id":"lead","name":"lead","role":"shell","succeeds":["TO"]}]}`, envelope(`{"key":"TO","id":"lead","role":"job"}`))
	f.Add(`{"format":1,"peers":[`+peer+`,`+peer+`]}`, envelope(peer+`,"kind":"notice","status":"cancelled","replyTo":"ASK"`))
	f.Add(`{"format":1,"peers":null}`, envelope(peer+`,"replyTo":"ASK","hops":-1,"chain":99999999999`))
	f.Add(`{}`, `{"format":1,"reports":[{"id":"ASK","progress":"failed","cause":"no"}],"read":["ASK"],"heard":["ASK"]}`)
	f.Fuzz(func(t *testing.T, rosterText, batchText string) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		store, err := intercom.Open(t.Context(), t.TempDir())
		must(err)
		defer store.Close()
		join := func(id string) *intercom.Session {
			session, err := store.Join(intercom.Identity{ID: id, Role: intercom.Agent})
			must(err)
			t.Cleanup(session.Close)
			return session
		}
		lead, _ := join("lead"), join("helper")
		ask, err := lead.Send(intercom.Draft{To: "helper", Text: "a local question", ExpectsReply: true})
		must(err)
		mail, err := store.Relay(nats.Name, "near")
		must(err)
		defer mail.Close()
		before, err := mail.Local()
		must(err)
		known := strings.NewReplacer("TO", before.Peers[len(before.Peers)-1].Key, "ASK", ask[0].ID)

		if roster, err := decodeRoster([]byte(known.Replace(rosterText))); err == nil {
			must(mail.SetRoster("far", roster, true))
		}
		if b, err := decodeBatch([]byte(known.Replace(batchText))); err == nil {
			_, first := apply(mail, "far", b)
			_, second := apply(mail, "far", b)
			must(errors.Join(first, second))
		}

		after, err := mail.Local()
		must(err)
		if string(encodeRoster(before)) != string(encodeRoster(after)) {
			t.Errorf("the local peers became %+v", after)
		}
		if question, err := lead.AnyMessage(ask[0].ID); err != nil || !question.Open || question.Shown {
			t.Errorf("the local question is no longer open: %v", err)
		}
		arrived, _, err := lead.Pending(t.Context(), intercom.Reading{})
		must(err)
		ids := map[string]bool{}
		for _, m := range arrived {
			if ids[m.ID] || m.From.Machine != "far" || !strings.HasSuffix(m.From.ID, "@far") || !strings.HasSuffix(m.From.Name, "@far") || m.ReplyTo == ask[0].ID {
				t.Errorf("%+v", m)
			}
			ids[m.ID] = true
		}
	})
}
