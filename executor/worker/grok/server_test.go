package grok

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor/worker"
)

func shortServerWait(t *testing.T) {
	t.Helper()
	usual := serverWait
	serverWait = 1600 * time.Millisecond
	t.Cleanup(func() { serverWait = usual })
}

// serveModel puts a handler of the test's in the model's place.
func (w *world) serveModel(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	w.t.Cleanup(server.Close)
	w.Write(rig.GrokConfig, strings.Replace(w.Read(rig.GrokConfig), w.Model.URL, server.URL, 1))
}

func TestServerThatNeverAnswers(t *testing.T) {
	shortServerWait(t)
	w := newWorld(t)
	w.serveModel(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	_, err := w.start(worker.Request{}).Prompt(t.Context(), "go")
	wantCause(t, err, worker.ServerDown, "sent nothing")
}

// failFirst answers the model's calls with a fault until that is over, and then passes them to the scripted model.
func (w *world) failFirst(fault func(http.ResponseWriter) (over bool)) {
	target, err := url.Parse(w.Model.URL)
	w.Check(err)
	w.serveModel(func(reply http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/chat/completions" || r.Header.Get("X-Grok-Req-Id") == "" || fault(reply) {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(reply, r)
		}
	})
}

func TestAFailingServerIsWaitedFor(t *testing.T) {
	shortServerWait(t)
	for name, status := range map[string]int{"unavailable": http.StatusServiceUnavailable, "rate limited": http.StatusTooManyRequests} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			outage := 5 * serverWait / 2
			first := sync.OnceValue(time.Now)
			w.failFirst(func(reply http.ResponseWriter) bool {
				if time.Since(first()) >= outage {
					return true
				}
				reply.Header().Set("Retry-After", fmt.Sprint(outage.Seconds()))
				http.Error(reply, `{"error": {"message": "later"}}`, status)
				return false
			})
			if turn := w.prompt(w.start(worker.Request{}), "go", model.Say("At last.")); turn.Message != "At last." || time.Since(first()) < outage {
				t.Errorf("%+v after %v", turn, time.Since(first()))
			}
		})
	}
}

func TestServerThatWasNeverReached(t *testing.T) {
	shortServerWait(t)
	w := newWorld(t)
	w.Check(w.Model.Close())
	ctx, cancel := context.WithTimeout(t.Context(), w.Patience)
	defer cancel()
	_, err := w.start(worker.Request{}).Prompt(ctx, "go")
	wantCause(t, err, worker.ServerDown, "connection refused")
}

func TestTimeoutNamesAServerThatFailsUnderASubagent(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{})
	ctx, timeOut := context.WithCancelCause(t.Context())
	var failures atomic.Int32
	w.Model.Script(func(*model.Request) model.Reply {
		if failures.Add(1) == 2 {
			timeOut(&worker.Failure{Cause: "timeout", Detail: "Out of time", Remedy: "Allow more."})
		}
		return model.Fail(500, "broken")
	})
	w.Model.ScriptFor(s.worker.SessionID, model.Steps(subagent))
	_, err := s.Prompt(ctx, "go")
	wantCause(t, err, worker.ServerDown, "Out of time while it retried", "broken")
}

func TestThinkingIsNoFailure(t *testing.T) {
	shortServerWait(t)
	w := newWorld(t)
	s := w.start(worker.Request{})
	if turn := w.prompt(s, "go", model.Fail(500, "once"), model.Reply{Text: "At last.", Delay: 3 * serverWait}); turn.Message != "At last." {
		t.Errorf("%+v", turn)
	}

	w.mu.Lock()
	w.events = nil
	w.mu.Unlock()
	w.Model.Script(model.Steps(model.Reply{Delay: time.Hour}))
	ctx, timeOut := context.WithCancelCause(t.Context())
	done := make(chan error)
	go func() {
		_, err := s.Prompt(ctx, "go")
		done <- err
	}()
	w.Until("the silence to be told", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return slices.ContainsFunc(w.events, func(e worker.Event) bool { return e.Kind == worker.Silence })
	})
	timeOut(&worker.Failure{Cause: "timeout", Detail: "Out of time", Remedy: "Allow more."})
	wantCause(t, <-done, "timeout", "Out of time, after the model had sent nothing")
}
