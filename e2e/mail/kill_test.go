package mail_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

var (
	long = flag.Bool("long", false, "run the fault tests at full size")
	seed = flag.Uint64("seed", 1, "for the fault tests' random choices")
)

// victim is a session whose server is started again whenever it has been killed.
type victim struct {
	w      *rig.World
	server atomic.Pointer[rig.Client]
	ready  bool
}

func newVictim(w *rig.World, id string) *victim {
	v := &victim{w: w.With("AGENT_INTERCOM_SESSION_ID=" + id)}
	v.server.Store(v.w.Serve(host.Product, "mcp", "--tools", "intercom"))
	return v
}

// try makes a call. Its outcome is unknown if the server died meanwhile.
func (v *victim) try(tool string, arguments args, into any) (known, refused bool) {
	server := v.server.Load()
	if !v.ready {
		server.Send("initialize", args{"protocolVersion": "2025-11-25", "clientInfo": args{"name": "script", "version": "1"}})
	}
	var reply rig.Frame
	if reply, v.ready = server.Start("intercom_"+tool, arguments).Wait(); !v.ready {
		v.server.Store(v.w.Serve(host.Product, "mcp", "--tools", "intercom"))
		return false, false
	}
	var result struct {
		IsError           bool
		StructuredContent json.RawMessage
	}
	v.w.Check(json.Unmarshal(reply.Result, &result))
	if into != nil && !result.IsError {
		v.w.Check(json.Unmarshal(result.StructuredContent, into))
	}
	return true, result.IsError
}

// allMail is everything that a victim has received, oldest first.
func (v *victim) allMail() (texts []string) {
	for before := ""; ; {
		var page tools.History
		if known, refused := v.try("history", args{"before": before, "limit": 1000}, &page); !known || refused {
			continue
		}
		for _, record := range page.Messages {
			texts = append(texts, record.Text)
		}
		if before = page.NextBefore; before == "" {
			slices.Reverse(texts)
			return texts
		}
	}
}

func TestRandomKillsLoseDoubleAndReorderNothing(t *testing.T) {
	parties, each, kills := 5, 120, 24
	if *long {
		parties, each, kills = 16, 6250, 500
	}
	w := newWorld(t)
	var senders, readers []*victim
	for i := range parties {
		senders, readers = append(senders, newVictim(w, fmt.Sprint("sender-", i))), append(readers, newVictim(w, fmt.Sprint("reader-", i)))
		readers[i].try("whoami", args{}, nil)
	}

	var sending, reading sync.WaitGroup
	var sent atomic.Int64
	var confirmed, refused, handedOut sync.Map // by text
	for i, sender := range senders {
		sending.Go(func() {
			random := rand.New(rand.NewPCG(*seed, uint64(i)))
			for n := range each {
				to := random.IntN(parties)
				text, arguments := fmt.Sprint(i, n, to), args{"to": fmt.Sprint("reader-", to)}
				if arguments["message"] = text; random.IntN(50) == 0 {
					arguments["team"] = "none"
				}
				if known, failed := sender.try("send", arguments, nil); failed {
					refused.Store(text, true)
				} else if known {
					confirmed.Store(text, true)
				}
				sent.Add(1)
			}
		})
	}
	var done atomic.Bool
	for _, reader := range readers {
		reading.Go(func() {
			for !done.Load() {
				var page tools.Pending
				reader.try("pending", args{"mark_read": true, "wait_ms": 200}, &page)
				for _, entry := range page.Unread {
					if _, again := handedOut.Swap(entry.Text, true); again {
						t.Errorf("%q was handed out twice", entry.Text)
					}
				}
			}
		})
	}
	random, everyone := rand.New(rand.NewPCG(*seed, uint64(parties))), slices.Concat(senders, readers)
	for kill := range kills {
		for sent.Load() < int64(kill*parties*each/kills) {
			time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		}
		everyone[random.IntN(len(everyone))].server.Load().Kill()
	}
	sending.Wait()
	done.Store(true)
	reading.Wait()

	stored := 0
	for r, reader := range readers {
		next := make([]int, parties)
		for _, text := range reader.allMail() {
			var from, n, to int
			_, err := fmt.Sscan(text, &from, &n, &to)
			if _, wasRefused := refused.Load(text); err != nil || to != r || n < next[from] || wasRefused {
				t.Fatalf("reader %d has %q, which is misplaced, repeated, out of order or refused", r, text)
			}
			next[from] = n + 1
			confirmed.Delete(text)
			stored++
		}
	}
	for text := range confirmed.Range {
		t.Errorf("%q was confirmed and is lost", text)
	}
	if t.Logf("%d of %d messages stored, through %d kills", stored, parties*each, kills); stored < parties*each*9/10 {
		t.Error("too few sends succeeded for the run to mean anything")
	}
}
