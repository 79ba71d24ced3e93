package grok

import (
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

func TestFailedTurns(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{MaxTurns: 2})
	for _, c := range []struct {
		reply model.Reply
		cause worker.Cause
		words string
	}{
		{model.Fail(401, "bad key"), worker.NotLoggedIn, "grok login"},
		{model.Fail(403, "This model requires a Grok subscription"), worker.NoSubscription, "requires a Grok subscription"},
		{model.Fail(403, "Content violates usage guidelines"), worker.Refusal, "Content violates usage guidelines"},
		{model.Fail(429, "subscription:free-usage-exhausted"), worker.NoSubscription, "credits"},
		{model.Fail(429, "slow down"), worker.RateLimited, "Wait"},
		{model.Fail(404, "no such model"), worker.UnknownModel, "auth_status"},
		{model.Fail(400, "malformed thing"), worker.Other, "malformed thing"},
		{model.Reply{Text: "No.", Finish: "content_filter"}, worker.Refusal, "Reword"},
		{model.Reply{Text: "Cut", Finish: "length"}, worker.OutputLimit, "smaller"},
		{model.Shell("date +%N"), worker.TurnLimit, "max_turns"},
	} {
		t.Run(string(c.cause), func(t *testing.T) {
			w.Model.Script(func(*model.Request) model.Reply { return c.reply })
			_, err := s.Prompt(t.Context(), "go")
			wantCause(t, err, c.cause, c.words)
		})
	}
}

func TestFailedStarts(t *testing.T) {
	withBwrap := func(w *world, script string) {
		w.Write("~/bin/bwrap", script)
		w.t.Setenv("PATH", w.Path("~/bin")+":"+w.Getenv("PATH"))
	}
	for name, c := range map[string]struct {
		arrange func(*world)
		model   string
		cause   worker.Cause
		words   string
	}{
		"no Grok":       {func(w *world) { w.Without("grok").Adopt() }, "", worker.NotInstalled, "GROK_BIN"},
		"no login":      {func(w *world) { w.Write(rig.GrokConfig, "") }, "", worker.NotLoggedIn, "grok login"},
		"empty login":   {func(w *world) { w.Write(rig.GrokConfig, ""); w.Write("~/.grok/auth.json", "{}") }, "", worker.NotLoggedIn, "grok login"},
		"unknown model": {func(*world) {}, "grok-99", worker.UnknownModel, "grok-99 is not among"},
		"no bubblewrap": {func(w *world) { w.Without("bwrap").Adopt() }, "", worker.NoSandbox, "apt install bubblewrap"},
		"no namespaces": {func(w *world) {
			withBwrap(w, "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1\n")
		}, "", worker.NoSandbox, "No permissions"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.arrange(w)
			_, err := w.tryStart(worker.Request{Model: c.model}, worker.Hooks{})
			wantCause(t, err, c.cause, c.words)
			if err := sandbox.Check(t.Context()); (err != nil) != (c.cause == worker.NoSandbox) {
				t.Errorf("the check of the sandbox gave %v", err)
			}
			if status := Auth(t.Context()); status.OK == (c.cause == worker.NotInstalled || c.cause == worker.NotLoggedIn) {
				t.Errorf("%+v", status)
			}
		})
	}
}

func TestAuth(t *testing.T) {
	newWorld(t)
	status := Auth(t.Context())
	if !status.OK || !slices.Contains(status.Models, "grok-4.5") || !slices.Contains(status.Models, status.DefaultModel) || !strings.HasPrefix(status.Version, "1.") {
		t.Errorf("%+v", status)
	}
}
