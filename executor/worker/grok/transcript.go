package grok

import (
	"encoding/json"
	"os"
	"path/filepath"

	"agent-intercom/executor/sandbox"
	"agent-intercom/internal/fspath"
	grokhost "agent-intercom/internal/host/grok"
)

// findSession looks for the session in the private home, then in the user's own Grok home, from which it is copied.
func (s *Session) findSession() error {
	id := s.worker.SessionID
	if _, began := locateSession(s.worker.home, id); began != "" {
		s.began = began
		return nil
	}
	dir, began := locateSession(grokhost.Home(), id)
	s.began = began
	if began != s.box.Dir {
		return nil
	}
	own := filepath.Join(s.worker.home, transcripts)
	if err := sandbox.RemoveAll(own); err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(own, filepath.Base(filepath.Dir(dir)), id), os.DirFS(dir))
}

// locateSession returns the folder of a session's transcript, and the folder in which the session began.
func locateSession(grokHome, id string) (dir, began string) {
	projects, _ := os.ReadDir(filepath.Join(grokHome, transcripts)) // A new home has none.
	for _, project := range projects {
		var summary struct{ Info struct{ Cwd string } }
		file := filepath.Join(grokHome, transcripts, project.Name(), id, "summary.json")
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
			continue
		}
		if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &summary) == nil {
			return filepath.Dir(file), fspath.Resolve(summary.Info.Cwd)
		}
	}
	return "", ""
}
