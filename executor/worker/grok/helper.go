package grok

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/adrg/xdg"

	"agent-intercom/executor/sandbox/proxy"
)

// helper is an [auth_provider] of the user's config: a command that prints a model's token. It runs outside the sandbox, where its own login is.
type helper struct {
	Command    string    `json:"command"`
	Args       *[]string `json:"args"` // without them, a shell runs Command
	Cwd        string    `json:"cwd"`
	LifeSec    int       `json:"token_ttl_secs"`
	TimeoutSec int       `json:"timeout_secs"`

	mu   sync.Mutex
	last minted
	ends time.Time // zero if the token does not say
}

type minted struct {
	Token        string `json:"access_token"`
	RefreshToken string `json:"refresh_token"`
	LifeSec      int    `json:"expires_in"`
}

func tokenHelper(config table) *proxy.Credential {
	h := &helper{}
	data, _ := json.Marshal(config)
	_ = json.Unmarshal(data, h) // A field of the wrong type stays empty, and the command then fails with a reason.
	return proxy.Renewable(h.token)
}

func (h *helper) token(_ context.Context, rejected string) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last.Token != "" && h.last.Token != rejected && (h.ends.IsZero() || time.Now().Before(h.ends)) {
		return h.last.Token, nil
	}
	fresh, err := h.mint()
	if err != nil {
		return "", fmt.Errorf("the model's auth_provider gave no token: %w", err)
	}
	h.last, h.ends = fresh, time.Time{}
	if life := cmp.Or(fresh.LifeSec, h.LifeSec); life > 0 {
		h.ends = time.Now().Add(time.Duration(life) * time.Second * 9 / 10)
	}
	return fresh.Token, nil
}

func (h *helper) mint() (minted, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(cmp.Or(h.TimeoutSec, 30))*time.Second)
	defer cancel()
	args := []string{"sh", "-c", h.Command}
	if h.Args != nil {
		args = []string{expand(h.Command)}
		for _, arg := range *h.Args {
			args = append(args, expand(arg))
		}
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.WaitDelay = os.Environ(), time.Second
	cmd.Dir = expand(cmp.Or(h.Cwd, "~")) // The default is not the project, whose files the worker writes.
	if rest, inHome := strings.CutPrefix(cmd.Dir, "~"); inHome {
		cmd.Dir = xdg.Home + rest
	}
	if h.last.Token != "" {
		cmd.Env = append(cmd.Env, "GROK_AUTH_EXPIRED=1", "GROK_AUTH_PROVIDER_ACCESS_TOKEN="+h.last.Token, "GROK_AUTH_PROVIDER_REFRESH_TOKEN="+h.last.RefreshToken)
	}
	output, err := cmd.Output()
	if err != nil {
		return minted{}, err
	}
	output = bytes.TrimSpace(output)
	var fresh minted
	if !bytes.HasPrefix(output, []byte("{")) {
		fresh.Token = string(output)
	} else if json.Unmarshal(output, &fresh) != nil {
		return minted{}, errors.New("it printed JSON that is not a token")
	}
	if fresh.Token == "" || strings.ContainsAny(fresh.Token, "\r\n") {
		return minted{}, errors.New("it did not print one line")
	}
	return fresh, nil
}
