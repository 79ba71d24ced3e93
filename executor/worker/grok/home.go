package grok

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"agent-intercom/executor/sandbox"
	grokhost "agent-intercom/internal/host/grok"
)

// transcripts is the one part of a private home that outlasts a run.
const transcripts = "sessions"

// prepareHome builds the private home afresh, so that nothing an earlier worker left there takes effect.
// The worker can write it, so it is touched only through an os.Root.
func (s *Session) prepareHome() (err error) {
	if s.home, err = os.OpenRoot(s.worker.home); err != nil {
		return err
	}
	for _, step := range []func() error{s.clearHome, s.writeHome, s.supplyInstructions, s.findSession} {
		if err := step(); err != nil {
			return errors.Join(fmt.Errorf("preparing %s: %w", s.worker.home, err), s.closeHome())
		}
	}
	return nil
}

// closeHome removes all but the session's transcript. Call it once Grok has ended.
func (s *Session) closeHome() error {
	err := s.clearHome()
	if dir, _ := locateSession(s.worker.home, s.worker.SessionID); dir == "" {
		err = errors.Join(err, sandbox.RemoveAll(filepath.Join(s.worker.home, transcripts)))
	}
	return errors.Join(err, s.home.Close())
}

func (s *Session) clearHome() error {
	entries, err := os.ReadDir(s.worker.home)
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() != transcripts {
			err = errors.Join(err, sandbox.RemoveAll(filepath.Join(s.worker.home, entry.Name())))
		}
	}
	return err
}

func (s *Session) writeHome() error {
	config, err := s.config()
	if err != nil {
		return err
	}
	files := maps.Clone(s.worker.files)
	// The user's own authorities are for the sites that Grok fetches when the network is open.
	usersRoots, _ := os.ReadFile(os.Getenv(extraRootsVariable))
	files["config.toml"], files[authorityFile] = config, slices.Concat(s.box.WorkerAuthority, usersRoots)
	for name, data := range files {
		if err := s.home.WriteFile(name, data, 0o600); err != nil {
			return err
		}
	}
	// Behind a version manager, npm's launcher would otherwise unpack Grok again into every private home.
	programs := filepath.Join(grokhost.Home(), "bin")
	if _, err := os.Stat(programs); err == nil {
		return s.home.Symlink(programs, "bin")
	}
	return nil
}

// serverLog returns the start of what one of the run's MCP servers wrote to stderr.
func (s *Session) serverLog(name string) string {
	file, err := s.home.OpenFile(filepath.Join("logs", "mcp", name+".stderr.log"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 4096)
	n, _ := file.ReadAt(start, 0)
	return string(start[:n])
}
