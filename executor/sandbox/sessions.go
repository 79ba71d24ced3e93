package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"agent-intercom/internal/host"
)

func lockSession(id string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(sessionDir(id), "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("session %s is in use by a running job: wait for that job, or cancel it", id)
	}
	return lock, err
}

// findSession looks for the session here, then in the user's own Grok home, from which it is copied.
func (h *Home) findSession() error {
	var dir string
	if dir, h.SessionCwd = locateSession(h.plan.Home, h.plan.SessionID); dir != "" {
		return nil
	}
	if dir, h.SessionCwd = locateSession(host.GrokHome(), h.plan.SessionID); dir == "" || h.SessionCwd != h.plan.Cwd {
		return nil
	}
	if err := removeAll(filepath.Join(h.plan.Home, transcripts)); err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(h.plan.Home, transcripts, filepath.Base(filepath.Dir(dir)), h.plan.SessionID), os.DirFS(dir))
}

func locateSession(grokHome, id string) (dir, cwd string) {
	for _, project := range children(filepath.Join(grokHome, transcripts)) {
		var summary struct{ Info struct{ Cwd string } }
		file := filepath.Join(project, id, "summary.json")
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
			continue
		}
		if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &summary) == nil {
			return filepath.Dir(file), resolve(summary.Info.Cwd)
		}
	}
	return "", ""
}

// Forget removes a session, unless it is in use. One that is not there is no error.
func Forget(sessionID string) error {
	if err := checkSessionID(sessionID); err != nil || !exists(sessionDir(sessionID)) {
		return err
	}
	lock, err := lockSession(sessionID)
	if err != nil {
		return err
	}
	defer lock.Close()
	return removeAll(sessionDir(sessionID))
}

// PruneCaches removes the build caches of projects in which no run has started for a time.
func PruneCaches(unusedFor time.Duration) error {
	var errs []error
	for _, cache := range children(cachesDir()) {
		if info, err := os.Stat(cache); err == nil && time.Since(info.ModTime()) > unusedFor {
			errs = append(errs, removeAll(cache))
		}
	}
	return errors.Join(errs...)
}
