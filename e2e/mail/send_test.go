package mail_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/host/hosts"
)

func TestMailAndAsksSurviveAKill(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	if sent := alice.send("bob", "one"); sent.Delivery != "online" || !strings.Contains(sent.Note, "cannot be woken") {
		t.Errorf("%+v", sent)
	}
	ask := alice.Start("intercom_ask", args{"to": "bob", "message": "two", "timeout_ms": 600_000})
	alice.sees(bob.id, func(s tools.Session) bool { return s.Unread == 2 })
	bob.Kill()
	if result := asked(t, ask); result.Ended != intercom.Offline {
		t.Errorf("%+v", result)
	}
	if sent := alice.send("bob", "three"); sent.Delivery != "offline" {
		t.Errorf("%+v", sent)
	}
	alice.Kill()
	bob = resume(w, bob.native, "bob")
	if got := texts(bob.read().Unread); !slices.Equal(got, []string{"one", "two", "three"}) {
		t.Errorf("got %q", got)
	}
	call[tools.Sent](bob, "reply", args{"message": "late"})
	if got := texts(resume(w, alice.native, "alice").read().Unread); !slices.Equal(got, []string{"late"}) {
		t.Errorf("got %q", got)
	}
}

func TestManySendsAtOnceArriveOnceInOrderAndInPages(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	var sends []*rig.Pending
	var want, got []string
	const count = 300 // More than a server reads ahead, and than fit three pages.
	for i := range count {
		want = append(want, strconv.Itoa(i))
		sends = append(sends, alice.Start("intercom_send", args{"to": "bob", "message": want[i]}))
	}
	for _, send := range sends {
		send.Into(nil)
	}
	looked := call[tools.Pending](bob, "pending", args{})
	next := call[tools.Pending](bob, "pending", args{"after": looked.Unread[len(looked.Unread)-1].ContextID})
	if next.Unread[0].Text != want[len(looked.Unread)] || looked.More+len(looked.Unread) != count {
		t.Errorf("after %d messages with %d more came %q", len(looked.Unread), looked.More, next.Unread[0].Text)
	}
	for more := true; more; {
		result := bob.Try("intercom_pending", args{"mark_read": true})
		var page tools.Pending
		if w.Check(json.Unmarshal([]byte(result.Text), &page)); len(result.Text) > hosts.Of(grok.Kind).Traits().ResultLimit {
			t.Fatalf("a page has %d bytes", len(result.Text))
		}
		got, more = append(got, texts(page.Unread)...), page.More > 0
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %d messages: %.200s", len(got), strings.Join(got, " "))
	}
}

func TestLongTextAndAttachmentsCanBeReadWhole(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	text, content := strings.Repeat("é\"\x01 line\n", 6000), strings.Repeat("日本語", 9000)
	sent := call[tools.Sent](alice, "send", args{"to": "bob", "message": text, "attachments": []intercom.Attachment{
		{Type: "context", Name: "short", Content: "brief"}, {Type: "snippet", Name: "long", Content: content, Language: "go"}}})
	fetch := func(tool string, arguments args, into any) {
		result := bob.Try(tool, arguments)
		if w.Check(json.Unmarshal([]byte(result.Text), into)); result.IsError || len(result.Text) > hosts.Of(grok.Kind).Traits().ResultLimit {
			t.Fatalf("%d bytes: %.200s", len(result.Text), result.Text)
		}
	}
	var mail tools.Pending
	fetch("intercom_pending", args{"mark_read": true}, &mail)
	entry := mail.Unread[0]
	gotText, gotContent := entry.Text, entry.Attachments[1].Content
	for next := entry.NextOffset; next != nil; {
		var rest tools.History
		fetch("intercom_history", args{"id": entry.ContextID, "offset": *next}, &rest)
		gotText, next = gotText+rest.Messages[0].Text, rest.Messages[0].NextOffset
	}
	for next := entry.Attachments[1].NextOffset; next != nil; {
		var rest tools.History
		fetch("intercom_history", args{"id": sent.MessageID, "offset": *next, "attachment": 2}, &rest)
		gotContent, next = gotContent+rest.Messages[0].Attachments[0].Content, rest.Messages[0].Attachments[0].NextOffset
	}
	if gotText != text || gotContent != content || entry.Attachments[0].Content != "brief" || !strings.Contains(mail.Note, "intercom_history") {
		t.Errorf("got %d of %d and %d of %d bytes, with the note %q", len(gotText), len(text), len(gotContent), len(content), mail.Note)
	}
}

func TestBadMailIsRefusedAndHarmsNothing(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	attach := func(count, size int) []intercom.Attachment {
		return slices.Repeat([]intercom.Attachment{{Type: "file", Name: "f", Content: strings.Repeat("x", size)}}, count)
	}
	for reason, change := range map[string]args{
		"262144":        {"message": strings.Repeat("x", intercom.MaxText+1)},
		"blank":         {"message": " \n"},
		"limit is 16":   {"attachments": attach(17, 1)},
		"524288":        {"attachments": attach(1, 512<<10+1)},
		"1048576":       {"attachments": attach(3, 400<<10)},
		"file, snippet": {"attachments": []intercom.Attachment{{Type: "url", Name: "u"}}},
		"kind must":     {"kind": "order"},
		"options":       {"options": []string{"yes"}},
		"type string":   {"message": 5},
	} {
		arguments := args{"to": "bob", "message": "x"}
		maps.Copy(arguments, change)
		alice.refused(t, "send", arguments, reason)
	}
	alice.refused(t, "ask", args{"to": "bob", "message": "x", "timeout_ms": 3_600_001}, "an hour")
	alice.refused(t, "ask", args{"to": 5, "message": "x"}, `argument "to" must`)
	alice.refused(t, "ask", args{"to": "bob", "message": "x", "timeout": 5}, "timeout_ms")
	if reply, _ := alice.Start("intercom_send", args{"to": "bob", "message": strings.Repeat("x", 17<<20)}).Wait(); reply.Error == nil || !strings.Contains(reply.Error.Message, "limit") {
		t.Errorf("%+v", reply)
	}
	call[tools.Sent](alice, "send", args{"to": "bob", "message": strings.Repeat("x", intercom.MaxText), "extra": "is ignored"})
	if status := call[tools.Status](bob, "status", args{}); status.Unread != 1 || status.ActiveSessions != 2 {
		t.Errorf("%+v", status)
	}
}

func TestMirrorHasTheContractsRecord(t *testing.T) {
	w := newWorld(t)
	alice := join(w, "alice")
	join(w.With("CLAUDE_INTERCOM_INBOX=logs/bob.jsonl"), "bob")
	sent := alice.send("bob", "two\nlines")
	var line presence.Line
	w.Check(json.Unmarshal([]byte(w.Read("logs/bob.jsonl")), &line))
	want := fmt.Sprintf(`{"ts":%d,"fromId":%q,"fromName":"alice","messageId":%q,"expectsReply":false,"kind":"message","text":"two\nlines"}`+"\n", line.Time, alice.id, sent.MessageID)
	if got := w.Read("logs/bob.jsonl"); got != want || line.Time == 0 {
		t.Errorf("got %s", got)
	}
}

func TestPendingWaitsAndACancelledWaitTakesNothing(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	waiting := func(s tools.Session) bool { return s.Route == presence.Wait }
	wait := bob.Start("intercom_pending", args{"wait_ms": 600_000, "mark_read": true})
	alice.sees(bob.id, waiting)
	wait.Cancel()
	alice.sees(bob.id, func(s tools.Session) bool { return !waiting(s) })
	alice.send("bob", "one")
	if got := texts(bob.read().Unread); len(got) != 1 {
		t.Errorf("got %q", got)
	}
	if got := call[tools.Pending](bob, "pending", args{"wait_ms": 20}).Unread; len(got) != 0 {
		t.Errorf("got %q", texts(got))
	}
	wait = bob.Start("intercom_pending", args{"wait_ms": 600_000})
	alice.sees(bob.id, waiting)
	sent := alice.send("bob", "two")
	var mail tools.Pending
	if wait.Into(&mail); sent.Delivery != "waking" || !slices.Equal(texts(mail.Unread), []string{"two"}) || mail.Unread[0].Read {
		t.Errorf("%+v; %+v", sent, mail)
	}
}

func TestHistoryHoldsOnlyOnesOwnMail(t *testing.T) {
	w := newWorld(t)
	alice, bob, carol := join(w, "alice"), join(w, "bob"), join(w, "carol")
	history := func(p *peer, query args) (found []string) {
		for _, record := range call[tools.History](p, "history", query).Messages {
			found = append(found, record.Text+":"+string(record.State))
		}
		return found
	}
	first := alice.send("bob", "retrying the build")
	call[tools.Sent](bob, "reply", args{"contextId": bob.read().Unread[0].ContextID, "message": "go on"})
	call[tools.Sent](alice, "send", args{"to": "carol", "message": "see log", "attachments": []intercom.Attachment{{Type: "file", Name: "l", Content: "a\nretry failed"}}})
	private := bob.send("carol", "retry in private")
	page := call[tools.History](alice, "history", args{"limit": 1})
	for _, c := range []struct {
		query args
		want  []string
	}{
		{args{}, []string{"see log:queued", "go on:queued", "retrying the build:read"}},
		{args{"with": "carol"}, []string{"see log:queued"}},
		{args{"thread": first.MessageID}, []string{"go on:queued", "retrying the build:read"}},
		{args{"before": page.NextBefore, "limit": 1}, []string{"go on:queued"}},
		{args{"search": "Retries"}, []string{"see log:queued", "retrying the build:read"}},
		{args{"search": `"retry* (build -`}, []string{"retrying the build:read"}},
		{args{"search": "retry OR private"}, nil},
	} {
		if got := history(alice, c.query); !slices.Equal(got, c.want) {
			t.Errorf("%v: got %q", c.query, got)
		}
	}
	alice.refused(t, "history", args{"id": private.MessageID}, "no message")
	alice.refused(t, "history", args{"thread": private.MessageID}, "no message")
	startMonitor(w, carol.native)
	w.Until("the notice to show", func() bool {
		return slices.Equal(history(bob, args{"id": private.MessageID}), []string{"retry in private:notified"})
	})
}

func TestTeams(t *testing.T) {
	w := newWorld(t)
	lead, front, writer, stranger := join(w, "lead"), join(w, "front"), join(w, "writer"), join(w, "stranger")
	lead.refused(t, "join", args{"name": "launch", "create": true, "members": []string{"front", "nobody"}}, "no peer")
	made := call[tools.Joined](lead, "join", args{"name": "launch", "create": true, "members": []string{"front", "writer"}, "work": "ship it"})
	if told := front.read().Unread; made.Role != "manager" || len(made.Roster.Members) != 3 || len(told) != 1 || !strings.Contains(told[0].Text, "ship it") {
		t.Errorf("%+v; front got %+v", made, told)
	}
	lead.refused(t, "join", args{"name": "launch", "create": true}, "exists")
	lead.refused(t, "join", args{"name": "9 lives", "create": true}, "a letter")
	lead.refused(t, "ask", args{"to": "@launch", "message": "x"}, "one peer")
	front.refused(t, "join", args{"name": "launch", "members": []string{"stranger"}}, "manager")
	stranger.refused(t, "send", args{"to": "@launch", "message": "x"}, "join it first")
	stranger.refused(t, "join", args{"name": "Launch"}, `["launch"]`)
	lead.refused(t, "send", args{"to": "stranger", "message": "x", "team": "launch"}, "not both")
	if all, one := front.send("@launch", "to all"), lead.send("front", "to one"); len(all.Recipients) != 2 || one.Team != "launch" {
		t.Errorf("%+v; %+v", all, one)
	}

	call[tools.Joined](front, "join", args{"name": "docs", "create": true})
	call[tools.Joined](lead, "join", args{"name": "docs"})
	lead.refused(t, "send", args{"to": "front", "message": "x"}, "docs, launch")
	context := front.read().Unread[0].ContextID
	front.refused(t, "reply", args{"contextId": context, "message": "x", "team": "docs"}, "keeps the team")
	if reply := call[tools.Sent](front, "reply", args{"contextId": context, "message": "noted"}); reply.Team != "launch" || len(call[tools.Teams](lead, "team", args{}).Teams) != 2 {
		t.Errorf("%+v", reply)
	}

	call[tools.Joined](lead, "join", args{"name": "launch", "leave": true})
	if roster := call[tools.Teams](writer, "team", args{}).Teams[0]; roster.Manager.Target != front.id || len(roster.Members) != 2 {
		t.Errorf("%+v", roster)
	}
	for _, member := range []*peer{front, writer} {
		call[tools.Joined](member, "join", args{"name": "launch", "leave": true})
	}
	if names := call[tools.Joined](stranger, "join", args{}).Teams; !slices.Equal(names, []string{"docs"}) {
		t.Errorf("%q", names)
	}
}
