package grok

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

func shortPatience(t *testing.T) {
	t.Helper()
	usual := patience
	patience = 2 * time.Second
	t.Cleanup(func() { patience = usual })
}

// serveModel puts a handler of the test's in the model's place.
func (w *world) serveModel(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	w.t.Cleanup(server.Close)
	w.Write(rig.GrokConfig, strings.Replace(w.Read(rig.GrokConfig), w.Model.URL, server.URL, 1))
}

func TestServerThatNeverAnswers(t *testing.T) {
	shortPatience(t)
	w := newWorld(t)
	w.serveModel(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	_, err := w.start(sandbox.Request{}).Prompt(t.Context(), "go")
	wantCause(t, err, worker.ServerDown, "sent nothing")
}

func TestLongRateLimit(t *testing.T) {
	shortPatience(t)
	w := newWorld(t)
	w.serveModel(func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Retry-After", "120")
		http.Error(reply, `{"error": {"message": "slow down"}}`, http.StatusTooManyRequests)
	})
	ctx, cancel := context.WithTimeout(t.Context(), w.Patience)
	defer cancel()
	_, err := w.start(sandbox.Request{}).Prompt(ctx, "go")
	wantCause(t, err, worker.RateLimited)
}

func TestServerFailsUnderASubagent(t *testing.T) {
	shortPatience(t)
	w := newWorld(t)
	s := w.start(sandbox.Request{})
	w.Model.Script(func(*model.Request) model.Reply { return model.Fail(500, "broken") })
	w.Model.ScriptFor(s.plan.SessionID, model.Steps(subagent))
	ctx, cancel := context.WithTimeout(t.Context(), w.Patience)
	defer cancel()
	_, err := s.Prompt(ctx, "go")
	wantCause(t, err, worker.ServerDown, "broken")
}

func TestThinkingIsNoFailure(t *testing.T) {
	shortPatience(t)
	w := newWorld(t)
	s := w.start(sandbox.Request{})
	if turn := w.prompt(s, "go", model.Fail(500, "once"), model.Reply{Text: "At last.", Delay: 3 * patience}); turn.Message != "At last." {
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
