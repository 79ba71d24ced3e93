// Package setup plans the changes to a user's machine that a plugin cannot make by itself:
// Grok's hooks and allow rules, and the programs at the stable path that those name.
package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agent-intercom/internal/host"
	"agent-intercom/internal/program"
)

// Change is one step, to be shown before it is applied.
type Change struct {
	Path    string
	Summary string
	Apply   func() error
}

// Install returns what is left to do. The programs are taken from the folder from.
func Install(from string) ([]Change, error) {
	changes, err := programChanges(from)
	if err != nil {
		return nil, err
	}
	if path, hooks := host.GrokHooksFile(), GrokHooks(); !holds(path, hooks) {
		changes = append(changes, Change{path, "write the hooks that announce mail and guard an unattended turn", func() error {
			return replace(path, hooks, 0o600)
		}})
	}
	rules, err := configChange("allow, without asking:", withRules)
	return append(changes, rules...), err
}

// Remove returns what is left to undo. The programs stay, since the plugin runs them too.
func Remove() ([]Change, error) {
	// The rules go first: a session that is woken unattended relies on the hooks to guard it.
	changes, err := configChange("no longer allow:", withoutRules)
	path := host.GrokHooksFile()
	if _, statErr := os.Lstat(path); statErr == nil {
		changes = append(changes, Change{path, "delete the hooks", func() error { return os.Remove(path) }})
	}
	return changes, err
}

func programChanges(from string) (changes []Change, err error) {
	for _, name := range program.Everyday {
		source, path := filepath.Join(from, name), filepath.Join(host.BinDir(), name)
		binary, err := os.ReadFile(source)
		if err != nil {
			return nil, fmt.Errorf("%w; the programs belong in one folder, as scripts/install leaves them", err)
		}
		if !holds(path, binary) {
			changes = append(changes, Change{path, "copy from " + from, func() error { return replace(path, binary, 0o755) }})
		}
	}
	return changes, nil
}

// configChange edits Grok's configuration again when it is applied, since Grok may write to it while the user reads the plan.
func configChange(verb string, edit func(string) (string, error)) ([]Change, error) {
	path := filepath.Join(host.GrokHome(), "config.toml")
	edited := func() (before, after string, err error) {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", "", err
		}
		if after, err = edit(string(data)); err != nil {
			return "", "", fmt.Errorf("%s: %w; mend it and run setup again", path, err)
		}
		return string(data), after, nil
	}
	if before, after, err := edited(); err != nil || before == after {
		return nil, err
	}
	return []Change{{path, strings.Join(append([]string{verb}, host.AllowRules()...), "\n  "), func() error {
		_, after, err := edited()
		if err != nil {
			return err
		}
		return rewrite(path, after)
	}}}, nil
}

// rewrite keeps a file's mode, and the link that leads to it.
func rewrite(path, text string) error {
	info, err := os.Stat(path)
	if err != nil {
		return replace(path, []byte(text), 0o600)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return replace(path, []byte(text), info.Mode().Perm())
}

func holds(path string, want []byte) bool {
	data, err := os.ReadFile(path)
	return err == nil && bytes.Equal(data, want)
}

// replace writes a file whole or not at all, even one that is running.
func replace(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".setup")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
