package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"agent-intercom/internal/host"
)

// To renew a login, Grok takes a lock beside auth.json and renames a new file over it, so it must be able
// to write the user's Grok home. A private copy of the whole login is no way out: a refresh token works once,
// and a second use revokes the login. So the worker borrows the access token alone, and a Grok outside
// the sandbox, with no session and no tools, renews the real login. The worker's Grok rereads its copy.

const (
	loginFile    = "auth.json"
	loginPoll    = time.Second
	renewAhead   = 5 * time.Minute
	renewRetry   = 20 * time.Second
	renewTimeout = 30 * time.Second
)

// LoginPath is the user's login file.
func LoginPath() string {
	return cmp.Or(os.Getenv("GROK_AUTH_PATH"), filepath.Join(host.GrokHome(), loginFile))
}

// login is the user's login file as the worker gets it.
type login struct {
	borrowed []byte        // nil if there is none
	ahead    time.Duration // if not 0, a token ends within this time and should be renewed
}

func readLogin() login {
	data, _ := os.ReadFile(LoginPath())
	var entries map[string]map[string]json.RawMessage
	var lifetimes map[string]struct {
		Created time.Time `json:"create_time"`
		Expires time.Time `json:"expires_at"`
	}
	if json.Unmarshal(data, &entries) != nil || json.Unmarshal(data, &lifetimes) != nil || len(entries) == 0 {
		return login{} // Grok will say that it is not logged in
	}
	var l login
	for scope, life := range lifetimes {
		delete(entries[scope], "refresh_token")
		ahead := max(time.Second, min(renewAhead, life.Expires.Sub(life.Created)/2))
		if !life.Expires.IsZero() && time.Until(life.Expires) < ahead {
			l.ahead = max(l.ahead, ahead)
		}
	}
	l.borrowed, _ = json.Marshal(entries)
	return l
}

// renew has Grok renew a login that ends within ahead. If ctx ends first Grok is left to finish:
// stopped halfway, it would have spent the refresh token without saving the next one.
func renew(ctx context.Context, program string, ahead time.Duration) {
	cmd := exec.Command(program, "--no-auto-update", "models")
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), fmt.Sprintf("GROK_AUTH_EARLY_INVALIDATION_SECS=%.0f", ahead.Seconds()+1))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cmd.Start() != nil {
		return
	}
	done := make(chan struct{})
	stuck := time.AfterFunc(renewTimeout, func() { _ = cmd.Process.Kill() })
	go func() {
		defer close(done)
		_ = cmd.Wait() // the login file shows whether it worked
		stuck.Stop()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// lendLogin puts a valid login into the home and starts keeping it so.
func (h *Home) lendLogin(ctx context.Context) error {
	var lent []byte
	var nextTry time.Time
	update := func(ctx context.Context) error {
		l := readLogin()
		if l.ahead > 0 && time.Now().After(nextTry) {
			renew(ctx, h.plan.Program, l.ahead)
			if l = readLogin(); l.ahead > 0 {
				nextTry = time.Now().Add(renewRetry)
			}
		}
		if l.borrowed == nil || bytes.Equal(l.borrowed, lent) {
			return nil
		}
		err := h.write(loginFile, l.borrowed)
		if err == nil {
			lent = l.borrowed
		}
		return err
	}
	if err := update(ctx); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	h.stopRenewal = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(loginPoll):
				_ = update(ctx) // tried again at the next poll
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}
