package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"agent-intercom/internal/atomicfile"
	"agent-intercom/internal/check"
	"agent-intercom/internal/fspath"
)

// Installer is the host's side of `setup` and `doctor`. The hook program never calls it, so the linker leaves it out there.
type Installer interface {
	Program() check.Program
	// Install returns what a plugin cannot do by itself and is still to be done. Remove returns what is still to be undone.
	Install() ([]Change, error)
	Remove() ([]Change, error)
	// Check is called if the Program is installed.
	Check(context.Context) []check.Finding
}

// Change is one step of set-up, to be shown before it is applied.
type Change struct {
	Path    string
	Summary string
	Apply   func() error
	// ByHand is set if the file cannot be written, and tells the user what to change in it. Apply would fail.
	ByHand string
}

// WriteFile is the change that makes a file hold data. There is none if it already does.
func WriteFile(path string, data []byte, mode fs.FileMode, summary string) []Change {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, data) {
		return nil
	}
	return []Change{{Path: path, Summary: summary, Apply: func() error { return replace(path, data, mode) }}}
}

// DeleteFile is the change that deletes a file. There is none if it does not exist.
func DeleteFile(path, summary string) []Change {
	if _, err := os.Lstat(path); err != nil {
		return nil
	}
	return []Change{{Path: path, Summary: summary, Apply: func() error { return os.Remove(path) }}}
}

// EditFile is the change that edit makes to a user's file, which may be missing. It keeps the file's mode and a link that leads to it.
// The edit is made again when the change is applied, since the host may write to the file while the user reads the plan.
func EditFile(path, summary string, edit func(string) (string, error)) ([]Change, error) {
	before, after, err := edited(path, edit)
	if err != nil || before == after {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil && isLink(path) {
		return nil, fmt.Errorf("%s is a link to a file that does not exist; mend it and run setup again", path)
	}
	change := Change{Path: path, Summary: summary, Apply: func() error {
		_, after, err := edited(path, edit)
		if err != nil {
			return err
		}
		return rewrite(path, after)
	}}
	if ReadOnly(path) {
		change.ByHand = byHand(path, before, after)
	}
	return []Change{change}, nil
}

func edited(path string, edit func(string) (string, error)) (before, after string, err error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	after, err = edit(string(data))
	if err != nil {
		return "", "", fmt.Errorf("%s: %w; mend it and run setup again", path, err)
	}
	return string(data), after, nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// ReadOnly reports whether path leads into a folder that we cannot write, as a link into Nix's store does.
func ReadOnly(path string) bool {
	err := unix.Access(filepath.Dir(fspath.Resolve(path)), unix.W_OK)
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// byHand tells the user how to edit a file that is ReadOnly.
func byHand(path, before, after string) string {
	old, changed := strings.Split(before, "\n"), strings.Split(after, "\n")
	line := 1
	for len(old) > 0 && len(changed) > 0 && old[0] == changed[0] {
		old, changed, line = old[1:], changed[1:], line+1
	}
	for len(old) > 0 && len(changed) > 0 && old[len(old)-1] == changed[len(changed)-1] {
		old, changed = old[:len(old)-1], changed[:len(changed)-1]
	}
	text := fmt.Sprintf("%s is in a read-only folder. Change the file that it is made from; at line %d,", path, line)
	if lines := strings.TrimSpace(strings.Join(old, "\n")); lines != "" {
		text += " remove:\n" + lines + "\n"
	}
	if lines := strings.TrimSpace(strings.Join(changed, "\n")); lines != "" {
		text += " add:\n" + lines
	}
	return text
}

func rewrite(path, text string) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return replace(fspath.Resolve(path), []byte(text), mode)
}

func replace(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, atomicfile.Options{Mode: mode})
}
