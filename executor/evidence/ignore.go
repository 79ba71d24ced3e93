package evidence

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"agent-intercom/internal/git"
)

// ignoresItself reports whether a folder is a tool's own, with a .gitignore that covers all of it. Pytest, uv and Meson make such folders.
func ignoresItself(dir string) bool {
	own := filepath.Join(dir, ".gitignore")
	if info, err := os.Lstat(own); err != nil || !info.Mode().IsRegular() || info.Size() > 1000 {
		return false
	}
	rules, _ := os.ReadFile(own) // One that cannot be read ignores nothing.
	if !ignoresAll(string(rules)) {
		return false
	}
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != ".git" && isFolderMarker(e.Name()) })
}

// ignoresAll matches a .gitignore that has only comments and the rule *.
var ignoresAll = pattern(`^\s*(#.*\n\s*)*\*\s*$`)

// ignoreRules asks git about the rules as they stood when the task began. They are kept in a
// skeleton of the project, which holds nothing but .gitignore files.
type ignoreRules struct {
	skeleton string
	git      git.Runner
	checker  *git.Process // started by the first question
}

func newIgnoreRules(store objects, skeleton string, ignoreCase bool) *ignoreRules {
	return &ignoreRules{skeleton: skeleton, git: store.With("-c", "core.ignoreCase="+strconv.FormatBool(ignoreCase)).In(skeleton)}
}

// freeze copies the rules of a folder from some files, of which later ones win. Call it before asking
// about that folder's contents. A nested repository is not bound by the rules of the one around it.
func (r *ignoreRules) freeze(dir string, nested bool, files []string) error {
	var rules []byte
	if nested {
		rules = []byte("!*\n")
	}
	for _, file := range files {
		if text, err := os.ReadFile(file); err == nil { // git too goes on without a file that it cannot read
			rules = append(append(rules, bytes.TrimPrefix(text, []byte("\ufeff"))...), '\n')
		}
	}
	if rules == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(r.skeleton, dir), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.skeleton, dir, ".gitignore"), rules, 0o600)
}

func (r *ignoreRules) ignores(ctx context.Context, name string, isDir bool) (bool, error) {
	if r.checker == nil {
		if !exists(r.skeleton) {
			return false, nil
		}
		checker, err := r.git.Start(ctx, "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
		if err != nil {
			return false, err
		}
		r.checker = checker
	}
	// Git looks at the disk to learn whether a path is a folder.
	if standIn := filepath.Join(r.skeleton, name); isDir && os.MkdirAll(standIn, 0o700) == nil {
		defer os.Remove(standIn)
	}
	_, _ = r.checker.In.WriteString("./" + name + "\x00") // a leading colon would be pathspec magic
	_ = r.checker.In.Flush()
	var answer [4]string // source, line, pattern, path
	for i := range answer {
		var err error
		if answer[i], err = r.checker.Out.ReadString(0); err != nil {
			return false, errors.Join(err, r.close())
		}
	}
	pattern := answer[2]
	return pattern != "\x00" && pattern[0] != '!', nil
}

func (r *ignoreRules) close() error {
	if r.checker == nil {
		return nil
	}
	err := r.checker.Wait()
	r.checker = nil
	if git.ExitCode(err) == 1 { // nothing was ignored
		return nil
	}
	return err
}
