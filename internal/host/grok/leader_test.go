package grok

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"agent-intercom/internal/frame"
	"agent-intercom/internal/host"
)

var (
	registered = leaderFrame{Type: "registered"}
	queued     = acp(`{"id":1,"result":{"result":{"status":"queued"}}}`)
	notFound   = acp(`{"id":1,"error":{"code":-32602,"message":"Invalid params","data":"session not found: s1"}}`)
)

func acp(payload string) leaderFrame { return leaderFrame{Type: "acp", Payload: payload} }

func encode(frames ...leaderFrame) []byte {
	var data bytes.Buffer
	for _, f := range frames {
		_ = frame.Write(&data, f)
	}
	return data.Bytes()
}

// hear holds a conversation with a leader that says this, and returns what we said.
func hear(leader []byte) (string, error) {
	var said strings.Builder
	err := interject(struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(leader), &said}, "s1", "mail")
	return said.String(), err
}

func TestOnlyACertainFailureMayBeRepeated(t *testing.T) {
	starting := leaderFrame{Type: "registered", Ready: new(false)}
	for name, c := range map[string]struct {
		leader             []leaderFrame
		sends, fails, anew bool
	}{
		"queued":        {leader: []leaderFrame{registered, queued}, sends: true},
		"ready later":   {leader: []leaderFrame{starting, {Type: "leader_ready"}, queued}, sends: true},
		"never ready":   {leader: []leaderFrame{starting}, fails: true, anew: true},
		"not found":     {leader: []leaderFrame{registered, notFound}, sends: true, fails: true, anew: true},
		"no reply":      {leader: []leaderFrame{registered}, sends: true, fails: true},
		"other error":   {leader: []leaderFrame{registered, acp(`{"id":1,"error":{"code":-32601}}`)}, sends: true, fails: true},
		"only a dialog": {leader: []leaderFrame{registered, acp(`{"id":1,"method":"session/request_permission"}`)}, sends: true, fails: true},
	} {
		said, err := hear(encode(c.leader...))
		if (strings.Count(said, `"acp"`) == 1) != c.sends || (err != nil) != c.fails || errors.Is(err, host.ErrNotSent) != c.anew {
			t.Errorf("%s: %v, after saying %q", name, err, said)
		}
	}
}

func FuzzLeaderNeverGetsTwoInterjections(f *testing.F) {
	f.Add(encode(registered, queued))
	f.Add(encode(registered, notFound, registered))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, leader []byte) {
		if said, err := hear(leader); strings.Count(said, "interject\\") > 1 || err == nil && !strings.Contains(said, "interject\\") {
			t.Errorf("%v, after saying %q", err, said)
		}
	})
}
