package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/pelletier/go-toml/v2"

	"agent-intercom/internal/host"
)

const (
	excludesFile = "git-excludes"
	transcripts  = "sessions" // the one part of a private home that outlasts a run
	sandboxLog   = "sessions/sandbox-events.jsonl"
)

// Home is a private Grok home in use. The worker can write it, so it is touched only through an os.Root.
type Home struct {
	// SessionCwd is the folder in which the session was begun; empty for a new session.
	SessionCwd string

	plan        *Plan
	root        *os.Root
	covers      covers
	lock        *flock.Flock
	stopRenewal func()
}

// Prepare builds the plan's private home afresh, so that nothing an earlier worker left there takes effect,
// and keeps the login in it valid until Close. One run at a time can use a session.
func (p *Plan) Prepare(ctx context.Context) (*Home, error) {
	for _, dir := range append(p.privateDirs(), p.Home, p.cache) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	_ = os.Chtimes(p.cache, time.Time{}, time.Now()) // for PruneCaches
	lock, err := lockSession(p.SessionID)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(p.Home)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	h := &Home{plan: p, root: root, lock: lock, stopRenewal: func() {}}
	for _, step := range []func() error{h.clear, h.furnish, h.findSession, func() error { return h.lendLogin(ctx) }} {
		if err := step(); err != nil {
			return nil, errors.Join(fmt.Errorf("preparing %s: %w", p.Home, err), h.Close())
		}
	}
	h.covers.open(p)
	return h, nil
}

// Close removes all but the session's transcript. Call it once Grok has ended.
func (h *Home) Close() error {
	h.stopRenewal()
	h.covers.close()
	err := h.clear()
	if dir, _ := locateSession(h.plan.Home, h.plan.SessionID); dir == "" {
		err = removeAll(sessionDir(h.plan.SessionID))
	}
	return errors.Join(err, h.root.Close(), h.lock.Close())
}

// Enforced confirms that a Grok which has just started applied the plan's sandbox.
// Some kernels, or an administrator's pinned profile, make it carry on under another or none.
func (h *Home) Enforced() bool {
	log, _ := h.root.ReadFile(sandboxLog)
	for line := range bytes.Lines(log) {
		var event struct {
			Profile  string `json:"profile"`
			Enforced bool   `json:"enforced"`
		}
		if json.Unmarshal(line, &event) == nil && event.Enforced && event.Profile == profileName {
			return true
		}
	}
	return false
}

// ServerLog returns the start of what one of the plan's MCP servers wrote to stderr.
func (h *Home) ServerLog(name string) string {
	file, err := h.root.OpenFile(filepath.Join("logs", "mcp", name+".stderr.log"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 4096)
	n, _ := file.ReadAt(start, 0)
	return string(start[:n])
}

func (h *Home) clear() error {
	for _, path := range children(h.plan.Home) {
		if info, err := os.Lstat(path); err == nil && info.IsDir() && info.Name() == transcripts {
			continue
		}
		if err := removeAll(path); err != nil {
			return err
		}
	}
	return h.root.RemoveAll(sandboxLog)
}

// removeAll also removes folders that were made read-only.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

func (h *Home) furnish() error {
	p := h.plan
	config, err := p.config()
	if err != nil {
		return err
	}
	profiles, err := toml.Marshal(map[string]map[string]Profile{"profiles": {profileName: p.Profile}})
	if err != nil {
		return err
	}
	// Without a login file, even an empty one, Grok waits a fifth of a second for one to appear.
	files := map[string][]byte{"config.toml": config, "sandbox.toml": profiles, loginFile: []byte("{}")}
	if p.repo.top != "" {
		files[excludesFile] = p.repo.excludes(p.Secrets)
	}
	// An administrator's policy binds the worker too. The model list saves a request.
	for _, path := range children(host.GrokHome()) {
		if name := filepath.Base(path); matches([]string{"managed_config*", "requirements*", "models_cache.json", "agent_id"}, name) {
			if data, err := os.ReadFile(path); err == nil {
				files[name] = data
			}
		}
	}
	for name, data := range files {
		if err := h.write(name, data); err != nil {
			return err
		}
	}
	return nil
}

func (h *Home) write(name string, data []byte) error {
	temp := rand.Text()
	if err := h.root.WriteFile(temp, data, 0o600); err != nil {
		return err
	}
	return h.root.Rename(temp, name)
}
