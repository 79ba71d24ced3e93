package grok

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
)

// account is a signed-in user's servers. Its login server takes each refresh token once,
// and its model speaks the Responses API over HTTPS, to the newest access token only.
type account struct {
	issuer, models *httptest.Server
	settings       string

	mu             sync.Mutex
	issued, reused int
	revoked        bool // the present access token, before its time
	down           int  // how many more requests for a token fail
	calls          []string
}

func (a *account) serveLogin(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case r.URL.Path == "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer": %q, "authorization_endpoint": "%[1]s/authorize", "token_endpoint": "%[1]s/token"}`, a.issuer.URL)
	case r.URL.Path != "/token":
		http.NotFound(w, r)
	case a.down > 0:
		a.down--
		http.Error(w, "later", http.StatusServiceUnavailable)
	case r.FormValue("refresh_token") != fmt.Sprint("refresh-token-", a.issued):
		a.reused++
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
	default:
		a.issued, a.revoked = a.issued+1, false
		fmt.Fprintf(w, `{"access_token": "access-token-%d", "refresh_token": "refresh-token-%[1]d", "expires_in": 3600}`, a.issued)
	}
}

func (a *account) serveModels(scripted http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		a.calls = append(a.calls, r.Method+" "+strings.TrimPrefix(r.URL.Path, "/v1"))
		valid := !a.revoked && r.Header.Get("Authorization") == fmt.Sprint("Bearer access-token-", a.issued)
		a.mu.Unlock()
		switch {
		case r.URL.Path == "/v1/settings" && valid:
			fmt.Fprint(w, a.settings)
		case r.Method == http.MethodGet:
			http.NotFound(w, r)
		case !valid:
			http.Error(w, fmt.Sprintf(`{"error": {"message": "bad %s"}}`, r.Header.Get("Authorization")), http.StatusUnauthorized)
		default:
			scripted.ServeHTTP(w, r)
		}
	}
}

func (a *account) change(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *account) seen() (calls []string) {
	a.change(func() { calls = slices.Clone(a.calls) })
	return calls
}

// logIn gives the user a login that is good for an hour.
func (w *world) logIn() *account {
	a := &account{settings: "{}"}
	scripted, err := url.Parse(w.Model.URL)
	w.Check(err)
	a.issuer = httptest.NewServer(http.HandlerFunc(a.serveLogin))
	a.models = httptest.NewUnstartedServer(a.serveModels(httputil.NewSingleHostReverseProxy(scripted)))
	a.models.Config.ErrorLog = log.New(io.Discard, "", 0) // The Grok that renews the login does not trust the test's certificate.
	a.models.StartTLS()
	w.t.Cleanup(a.issuer.Close)
	w.t.Cleanup(a.models.Close)
	w.Write("~/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.models.Certificate().Raw})))
	w.t.Setenv(extraRootsVariable, w.Path("~/ca.pem"))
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
api_backend = "responses"
base_url = "%[2]s/v1"
`, a.issuer.URL, a.models.URL))
	w.writeLogin(a, "refresh-token-0", time.Hour)
	return a
}

func (w *world) writeLogin(a *account, refreshToken string, left time.Duration) {
	ends := time.Now().Add(left)
	login, err := json.Marshal(map[string]model.Args{a.issuer.URL + "::client": {
		"key": "access-token-0", "refresh_token": refreshToken, "auth_mode": "oidc", "user_id": "tester",
		"create_time": ends.Add(-2 * time.Hour), "expires_at": ends, "oidc_issuer": a.issuer.URL, "oidc_client_id": "client",
	}})
	w.Check(err)
	w.Write("~/.grok/auth.json", string(login))
}

// lookAround prints all that a command can find of Grok's own files and variables.
const lookAround = "cat ~/.grok/*.* ~/.cache/agent-intercom/sessions/*/grok/*.{json,toml}; cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep -e KEY -e placeholder"

func TestWorkerHoldsNoKey(t *testing.T) {
	w := newWorld(t, "XAI_API_KEY=dummy-xai", "OWN_KEY=dummy-variable", "TENANT=dummy-tenant", "WRITTEN=dummy-written")
	w.Write("~/.aws/token", "dummy-minted")
	w.Append(rig.GrokConfig, fmt.Sprintf(`
[auth_provider.helper]
command = "cat ~/.aws/token"
[model]
plain = {base_url = "%s/v1", api_key = "dummy-plain"}
written = {base_url = "%[1]s/v1", api_key = "${WRITTEN}"}
variable = {base_url = "%[1]s/v1", env_key = ["UNSET_KEY", "OWN_KEY"]}
minted = {base_url = "%[1]s/v1", auth_provider = "helper"}
xai = {base_url = "%[1]s/v1", query_params = {key = "dummy-query"}, extra_headers = {X-Key = "dummy-header"}, env_http_headers = {X-Tenant = "TENANT"}}
`, w.Model.URL))
	for _, name := range []string{"plain", "written", "variable", "minted", "xai"} {
		s := w.start(worker.Request{Model: name})
		w.prompt(s, "go")
		if got := w.lastRequest().Header.Get("Authorization"); got != "Bearer dummy-"+name {
			t.Errorf("the model %s was called with %q", name, got)
		}
		_, found := w.verify(s, lookAround)
		expect.Has(t, found, "XAI_API_KEY=placeholder-", "api_key = 'placeholder-")
		expect.Lacks(t, found, "dummy-")
		w.stop(s)
	}
	expect.Has(t, fmt.Sprint(w.lastRequest().Header), "dummy-header", "dummy-tenant")
}

func TestLoginIsRenewedOutside(t *testing.T) {
	w := newWorld(t)
	a := w.logIn()
	w.writeLogin(a, "refresh-token-0", -time.Minute)
	first, second := w.start(worker.Request{}), w.start(worker.Request{})
	w.prompt(first, "go")
	expect.Has(t, w.lastRequest().Header.Get("Authorization"), "access-token-1")

	// Both jobs meet the 401 at once, and one renewal serves them both.
	a.change(func() { a.revoked = true })
	var turns errgroup.Group
	for _, s := range []*Session{first, second} {
		turns.Go(func() error {
			_, err := s.Prompt(t.Context(), "go")
			return err
		})
	}
	w.Check(turns.Wait())
	expect.Has(t, w.lastRequest().Header.Get("Authorization"), "access-token-")
	a.change(func() {
		expect.Has(t, w.Read("~/.grok/auth.json"), fmt.Sprint("refresh-token-", a.issued))
		if a.reused > 0 || a.issued < 2 {
			t.Errorf("%d tokens were issued, and %d refresh tokens used twice", a.issued, a.reused)
		}
	})
	_, found := w.verify(first, lookAround)
	expect.Has(t, found, `"key":"placeholder-`)
	expect.Lacks(t, found, "access-token", "refresh-token")
}

func TestLoginServerThatIsDownIsWaitedFor(t *testing.T) {
	w := newWorld(t)
	a := w.logIn()
	s := w.start(worker.Request{})
	w.prompt(s, "go")
	a.change(func() { a.revoked, a.down = true, 1000 })
	s.hooks.OnEvent = func(e worker.Event) {
		if e.Kind == worker.Retry {
			a.change(func() { a.down = 0 })
		}
	}
	w.prompt(s, "go")
	expect.Has(t, w.lastRequest().Header.Get("Authorization"), "access-token-1")
}

func TestRevokedLogin(t *testing.T) {
	w := newWorld(t)
	a := w.logIn()
	a.revoked = true
	w.writeLogin(a, "revoked", -time.Minute)
	s, err := w.tryStart(worker.Request{}, worker.Hooks{})
	if err == nil {
		_, err = s.Prompt(t.Context(), "go")
	}
	wantCause(t, err, worker.NotLoggedIn)
	w.writeLogin(a, "revoked", -time.Minute)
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
	w.prompt(w.start(worker.Request{}), "go")
	expect.Has(t, w.lastRequest().Header.Get("Authorization"), "minted")
}

func TestWorkerHoldsNoTokenOfAModelsAddress(t *testing.T) {
	w := newWorld(t)
	const prefix = "/gateway/dummy-path"
	scripted, err := url.Parse(w.Model.URL)
	w.Check(err)
	gateway := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "key=dummy-query" {
			http.NotFound(reply, r)
			return
		}
		http.StripPrefix(prefix, httputil.NewSingleHostReverseProxy(scripted)).ServeHTTP(reply, r)
	}))
	t.Cleanup(gateway.Close)
	w.Write(rig.GrokConfig, strings.Replace(w.Read(rig.GrokConfig), w.Model.URL+"/v1", gateway.URL+prefix+"/v1?key=dummy-query", 1))
	s := w.start(worker.Request{})
	expect.Has(t, w.prompt(s, "go", model.Say("Reached.")).Message, "Reached.")
	_, found := w.verify(s, lookAround)
	expect.Has(t, found, "/gateway/placeholder-", "/v1?key=placeholder-")
	expect.Lacks(t, found, "dummy-")
}
