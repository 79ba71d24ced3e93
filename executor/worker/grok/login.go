package grok

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"agent-intercom/executor/sandbox/proxy"
	"agent-intercom/internal/host"
	grokhost "agent-intercom/internal/host/grok"
	"agent-intercom/internal/lock"
)

// A refresh token works once, and a second use revokes the login. So the job never uses it: the proxy reads the
// access token from the user's own login file, and has a Grok outside the sandbox, with no session and no tools, renew that file.

const (
	loginFile    = "auth.json"
	renewAhead   = 5 * time.Minute
	renewRetry   = 5 * time.Second
	renewTimeout = 30 * time.Second
	// defaultLife is how long Grok trusts a token that names no end.
	defaultLife = 30 * 24 * time.Hour
)

// LoginPath is the user's login file.
func LoginPath() string {
	return cmp.Or(os.Getenv("GROK_AUTH_PATH"), filepath.Join(grokhost.Home(), loginFile))
}

// protectLogin returns the user's login file with placeholders for its tokens.
// It is never empty, since without a file Grok waits a fifth of a second for one to appear.
func (k *keyring) protectLogin(program string) []byte {
	logins := map[string]table{}
	data, _ := os.ReadFile(LoginPath()) // If it is missing or damaged, Grok will say that it is not logged in.
	if json.Unmarshal(data, &logins) != nil || logins == nil {
		return []byte("{}")
	}
	for scope, entry := range logins {
		l := &login{program: program, path: LoginPath(), scope: scope}
		logins[scope] = withPlaceholder(entry, k.add("", proxy.Renewable(l.token)))
	}
	protected, _ := json.Marshal(logins) // What was decoded can be encoded.
	return protected
}

// withPlaceholder makes a login that holds no token, and that the worker's Grok never tries to renew.
func withPlaceholder(entry table, placeholder string) table {
	protected := table{}
	maps.Copy(protected, entry)
	delete(protected, "refresh_token")
	protected["key"], protected["create_time"], protected["expires_at"] = placeholder, time.Now().UTC(), time.Now().UTC().Add(defaultLife)
	return protected
}

// login is one entry of the user's login file.
type login struct {
	program, path, scope string

	mu     sync.Mutex
	failed time.Time // when a renewal last changed nothing
}

type loginEntry struct {
	Key          string    `json:"key"`
	Mode         string    `json:"auth_mode"`
	RefreshToken string    `json:"refresh_token"`
	Created      time.Time `json:"create_time"`
	Expires      time.Time `json:"expires_at"`
}

// read gives the zero entry once the user has logged out, or Grok has dropped a login that was revoked.
func (l *login) read() loginEntry {
	var entries map[string]loginEntry
	data, _ := os.ReadFile(l.path)
	_ = json.Unmarshal(data, &entries)
	entry := entries[l.scope]
	if entry.Expires.IsZero() {
		entry.Expires = entry.Created.Add(defaultLife)
	}
	return entry
}

// due reports whether an entry can and should be renewed.
func (e loginEntry) due(rejected string) bool {
	renewable := e.RefreshToken != "" || e.Mode == "external"
	return renewable && (e.Key == rejected || time.Until(e.Expires) < max(time.Second, min(renewAhead, e.Expires.Sub(e.Created)/2)))
}

// token returns the access token, renewed if it is about to end or is the one that the server has rejected.
func (l *login) token(_ context.Context, rejected string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.read()
	if !before.due(rejected) {
		return before.Key, nil
	}
	if time.Since(l.failed) > renewRetry {
		l.renew(rejected)
	}
	after := l.read()
	if after != before {
		return after.Key, nil
	}
	if time.Since(l.failed) > renewRetry {
		l.failed = time.Now()
	}
	// Grok keeps a login whose server is merely down, so the user is not logged out.
	if after.RefreshToken != "" && (after.Key == rejected || time.Now().After(after.Expires)) {
		return "", errors.New("the login could not be renewed, since its server gave no answer")
	}
	return after.Key, nil
}

// renew is never cut short by a caller that has gone: stopped halfway, Grok would have spent the refresh token without saving the next.
func (l *login) renew(rejected string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*renewTimeout)
	defer cancel()
	// Jobs take turns, so that one does not replace the token that another has just got.
	if held, err := lock.Wait(ctx, filepath.Join(host.StateDir(), "job-locks", "login"), lock.Exclusive); err == nil {
		defer held.Close()
	}
	entry := l.read()
	if !entry.due(rejected) {
		return
	}
	ctx, cancel = context.WithTimeout(context.Background(), renewTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, l.program, "--no-auto-update", "models")
	cmd.Dir = "/"
	// Grok renews a token that ends within this many seconds.
	cmd.Env = append(os.Environ(), fmt.Sprintf("GROK_AUTH_EARLY_INVALIDATION_SECS=%.0f", max(0, time.Until(entry.Expires).Seconds())+1))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	_ = cmd.Run() // The login file shows whether it worked.
}
