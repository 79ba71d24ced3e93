package grok

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

func TestFailedTurns(t *testing.T) {
	shortPatience(t)
	w := newWorld(t)
	s := w.start(sandbox.Request{MaxTurns: 2})
	for _, c := range []struct {
		reply model.Reply
		cause worker.Cause
		words string
	}{
		{model.Fail(401, "bad key"), worker.NotLoggedIn, "grok login"},
		{model.Fail(403, "This model requires a Grok subscription"), worker.NoSubscription, "requires a Grok subscription"},
		{model.Fail(429, "subscription:free-usage-exhausted"), worker.NoSubscription, "credits"},
		{model.Fail(429, "slow down"), worker.RateLimited, "Wait"},
		{model.Fail(404, "no such model"), worker.UnknownModel, "auth_status"},
		{model.Fail(400, "malformed thing"), worker.Other, "malformed thing"},
		{model.Reply{Text: "No.", Finish: "content_filter"}, worker.Refusal, "Reword"},
		{model.Reply{Text: "Cut", Finish: "length"}, worker.OutputLimit, "smaller"},
		{model.Shell("date +%N"), worker.TurnLimit, "max_turns"},
		{model.Fail(500, "broken"), worker.ServerDown, "status"},
	} {
		t.Run(string(c.cause), func(t *testing.T) {
			w.Model.Script(func(*model.Request) model.Reply { return c.reply })
			_, err := s.Prompt(t.Context(), "go")
			wantCause(t, err, c.cause, c.words)
		})
	}
	w.Check(w.Model.Close())
	_, err := s.Prompt(t.Context(), "go")
	wantCause(t, err, worker.ServerDown)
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
		"another profile is pinned": {func(w *world) { w.Write("~/.grok/requirements.toml", "[sandbox]\nprofile = 'workspace'\n") }, "", worker.NoSandbox, "did not apply"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.arrange(w)
			_, err := w.tryStart(sandbox.Request{Model: c.model}, Options{})
			wantCause(t, err, c.cause, c.words)
			if c.cause == worker.NoSandbox || c.cause == worker.NotInstalled {
				wantCause(t, CheckSandbox(t.Context()), c.cause)
			} else {
				w.Check(CheckSandbox(t.Context()))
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

// identityProvider hands out short-lived tokens, and takes each refresh token once.
type identityProvider struct {
	*httptest.Server
	mu             sync.Mutex
	issued, reused int
}

const tokenLife = 8 * time.Second

func (p *identityProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case r.URL.Path == "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer": %q, "authorization_endpoint": "%[1]s/authorize", "token_endpoint": "%[1]s/token"}`, p.URL)
	case r.URL.Path != "/token":
		http.NotFound(w, r)
	case r.FormValue("refresh_token") != fmt.Sprint("refresh-", p.issued):
		p.reused++
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
	default:
		p.issued++
		fmt.Fprintf(w, `{"access_token": "access-%d", "refresh_token": "refresh-%[1]d", "expires_in": %.0f}`, p.issued, tokenLife.Seconds())
	}
}

// logIn gives the user an expired login from a provider of the test's.
func (w *world) logIn(refreshToken string) *identityProvider {
	provider := &identityProvider{}
	provider.Server = httptest.NewServer(provider)
	w.t.Cleanup(provider.Close)
	w.Write(rig.GrokConfig, fmt.Sprintf(`
[auth.oidc]
issuer = %q
client_id = "client"
[endpoints]
cli_chat_proxy_base_url = "%s/v1"
[models]
default = "scripted"
[model.scripted]
model = "scripted"
base_url = "%[2]s/v1"
`, provider.URL, w.Model.URL))
	expired := time.Now().Add(-time.Hour)
	login, err := json.Marshal(map[string]model.Args{provider.URL + "::client": {
		"key": "access-0", "refresh_token": refreshToken, "auth_mode": "oidc", "user_id": "tester",
		"create_time": expired.Add(-tokenLife), "expires_at": expired, "oidc_issuer": provider.URL, "oidc_client_id": "client",
	}})
	w.Check(err)
	w.Write("~/.grok/auth.json", string(login))
	return provider
}

func TestRevokedLogin(t *testing.T) {
	w := newWorld(t)
	w.logIn("revoked")
	_, err := w.tryStart(sandbox.Request{}, Options{})
	wantCause(t, err, worker.NotLoggedIn)
	w.logIn("revoked")
	if status := Auth(t.Context()); status.OK {
		t.Errorf("%+v", status)
	}
}

func TestLoginCommandRunsOutside(t *testing.T) {
	w := newWorld(t)
	w.Write("~/.aws/token", `{"access_token": "first", "expires_in": 1}`)
	w.Write(rig.GrokConfig, strings.Replace(w.Read(rig.GrokConfig), `api_key = "dummy"`, "", 1)+
		fmt.Sprintf("[endpoints]\ncli_chat_proxy_base_url = '%s/v1'\n[auth]\nauth_provider_command = 'cat ~/.aws/token'\nauth_token_ttl = 3600\n", w.Model.URL))
	w.Run("grok", "login")
	w.Write("~/.aws/token", "minted")
	w.prompt(w.start(sandbox.Request{}), "go")
	wantAll(t, w.lastRequest().Header.Get("Authorization"), "minted")
}

func TestLoginIsRenewed(t *testing.T) {
	w := newWorld(t)
	provider := w.logIn("refresh-0")
	s := w.start(sandbox.Request{})
	w.prompt(s, "go")
	first := w.lastRequest().Header.Get("Authorization")
	wantAll(t, first, "access-")
	wantNone(t, first, "access-0")

	time.Sleep(tokenLife + time.Second) // the first token ends
	seen := w.use(s, model.Shell("cat ~/.grok/auth.json ~/.cache/agent-intercom/sessions/*/grok/auth.json"))
	wantAll(t, seen, "access-")
	wantNone(t, seen, "refresh-")
	wantNone(t, w.lastRequest().Header.Get("Authorization"), first)

	w.Check(s.Close())
	w.Until("the user's login to hold the newest refresh token", func() bool {
		provider.mu.Lock()
		defer provider.mu.Unlock()
		return strings.Contains(w.Read("~/.grok/auth.json"), fmt.Sprintf(`"refresh-%d"`, provider.issued))
	})
	if provider.reused > 0 || w.Exists(s.plan.Home+"/auth.json") {
		t.Errorf("%d refresh tokens were used twice, or the borrowed login was left behind", provider.reused)
	}
}
