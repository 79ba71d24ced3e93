package host

import (
	"bytes"
	"cmp"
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
	edited := func() (before, after string, err error) {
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
	before, after, err := edited()
	if err != nil || before == after {
		return nil, err
	}
	return []Change{{Path: path, Summary: summary, ByHand: byHand(path, before, after), Apply: func() error {
		_, after, err := edited()
		if err != nil {
			return err
		}
		return rewrite(path, after)
	}}}, nil
}

// byHand tells the user how to edit a file that we cannot write, such as a link into Nix's store. It is empty for any other.
func byHand(path, before, after string) string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || unix.Access(filepath.Dir(target), unix.W_OK) == nil {
		return ""
	}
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
	info, err := os.Stat(path)
	if err != nil {
		return replace(path, []byte(text), 0o600)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return replace(target, []byte(text), info.Mode().Perm())
}

func replace(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, atomicfile.Options{Mode: mode})
}

// HookEntry is one event in a hooks file. An empty Matcher matches everything.
type HookEntry struct {
	Event, Matcher string
	// Timeout is in seconds, and 10 if it is zero.
	Timeout int
}

// HookCommand is the shell command that runs the hook program with these arguments.
// It passes the launcher by, since it runs at every tool call, and does nothing until there is a build.
func HookCommand(arguments string) string {
	const helper = "~/.local/share/" + Product + "/bin/" + WakeProgram // With ~ it needs no quoting, and is the same for every user.
	return "[ ! -x " + helper + " ] || exec " + helper + " " + arguments
}

// HooksFile is a hooks file in Claude Code's format, which other hosts have adopted. It runs the hook program with these arguments.
func HooksFile(arguments string, entries []HookEntry) []byte {
	command := HookCommand(arguments)
	var lines []string
	for _, entry := range entries {
		matcher := ""
		if entry.Matcher != "" {
			matcher = fmt.Sprintf(`"matcher": %q, `, entry.Matcher)
		}
		lines = append(lines, fmt.Sprintf(`    %q: [{%s"hooks": [{"type": "command", "timeout": %d, "command": %q}]}]`,
			entry.Event, matcher, cmp.Or(entry.Timeout, 10), command))
	}
	return []byte("{\n  \"hooks\": {\n" + strings.Join(lines, ",\n") + "\n  }\n}\n")
}
