package tree

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"agent-intercom/internal/fspath"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// realPath is the file that a write to path would reach, whether or not it exists yet.
func realPath(path string) string {
	for range maxLinks {
		path = fspath.Resolve(path)
		target, err := os.Readlink(path) // Only a link to a missing file is left by now.
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

// folded is the form in which paths are compared. The file systems of macOS ignore letter case.
func folded(path string) string {
	if runtime.GOOS == "darwin" {
		return strings.ToLower(path)
	}
	return path
}

// RelativeTo returns a function that shortens a real path or a claim's pattern if it lies in dir.
func RelativeTo(dir string) func(path string) string {
	dir = fspath.Resolve(dir)
	return func(path string) string {
		if !filepath.IsAbs(dir) || !fspath.Within(folded(path), folded(dir)) {
			return path
		}
		return filepath.Clean(strings.TrimPrefix(path[min(len(dir), len(path)):], "/"))
	}
}

// linkedWorktree is the top of the innermost worktree made by `git worktree add` that holds path, or "".
// Hosts keep those inside the main checkout, whose claims must not reach into them.
func linkedWorktree(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		pointer := filepath.Join(path, ".git")
		if info, err := os.Stat(pointer); err != nil || !info.Mode().IsRegular() {
			continue
		}
		gitDir, _ := os.ReadFile(pointer) // A submodule's leads to modules/NAME, a worktree's to worktrees/NAME.
		if filepath.Base(filepath.Dir(strings.TrimSpace(string(gitDir)))) == "worktrees" {
			return path
		}
	}
	return ""
}

// digest makes a file name from any texts.
func digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
