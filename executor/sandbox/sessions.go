package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/adrg/xdg"

	"agent-intercom/internal/host"
)

// Sessions and caches lie outside the state folder, because commands may use their own part of them.
func sessionsDir() string { return resolve(filepath.Join(xdg.CacheHome, host.Product, "sessions")) }
func cachesDir() string   { return resolve(filepath.Join(xdg.CacheHome, host.Product, "caches")) }

// SessionDir is the folder in which a worker may keep a subfolder from one run of a session to the next.
// Only one sandbox at a time may use a session.
func SessionDir(sessionID string) string {
	return filepath.Join(sessionsDir(), strings.ToLower(sessionID))
}

// supportDir holds the read-only files that the sandbox itself makes for one run.
func (p *Plan) supportDir() string { return filepath.Join(SessionDir(p.SessionID), "support") }

// cacheDir holds the caches that belong to the project's jobs alone. One project's worker must not be able to poison another's builds.
func (p *Plan) cacheDir() string { return filepath.Join(cachesDir(), shortHash(p.project)) }

func shortHash(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// Forget removes a session that is not in use. One that is not there is no error.
func Forget(sessionID string) error {
	if err := checkSessionID(sessionID); err != nil {
		return err
	}
	return RemoveAll(SessionDir(sessionID))
}

// PruneCaches removes the caches and cache layers that no sandbox has started with for a time.
func PruneCaches(unusedFor time.Duration) error {
	var errs []error
	for _, cache := range children(cachesDir()) {
		if info, err := os.Stat(cache); err == nil && time.Since(info.ModTime()) > unusedFor {
			errs = append(errs, RemoveAll(cache))
		}
	}
	return errors.Join(errs...)
}

// useCache makes a folder below cachesDir, and keeps PruneCaches from it.
func useCache(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.Chtimes(dir, time.Time{}, time.Now())
}
