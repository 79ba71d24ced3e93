package window

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
)

const maxName = 64

// ErrHelp means that the arguments ask for help.
var ErrHelp = errors.New("help was asked for")

// Parse takes our own flags out of a host's arguments, and refuses those that would keep the session from being woken.
func Parse(kind host.Kind, args []string) (*Window, error) {
	w := &Window{Host: kind}
	w.split(args)
	if w.has("-h", "--help") {
		return nil, ErrHelp
	}
	name, named := w.take("--name")
	w.Name = strings.Join(strings.Fields(name), " ")
	if named && !isName(w.Name) {
		return nil, fmt.Errorf("--name needs a name of up to %d characters that starts with neither @ nor -", maxName)
	}
	w.Detach = w.takeSwitch("--detach")
	if w.Detach && !named {
		return nil, errors.New("--detach needs --name, by which you attach to the session and stop it")
	}
	// Both hosts have a flag of that name too. It stays theirs if it has a value, or if there is no name to give the worktree.
	if _, value := w.option("--worktree"); named && (value == "" || value[0] == '-') {
		w.Worktree = w.takeSwitch("--worktree")
	}
	if err := w.takeCwd(); err != nil {
		return nil, err
	}
	return w, openers[kind].prepare(w)
}

// split divides the arguments at --. One that follows only flags of ours just ends those, and is dropped.
func (w *Window) split(args []string) {
	end := slices.Index(args, "--")
	if end < 0 {
		w.Options = slices.Clone(args)
		return
	}
	before := Window{Options: slices.Clone(args[:end])}
	before.take("--name")
	before.takeSwitch("--detach", "--worktree")
	if len(before.Options) == 0 {
		w.split(args[end+1:])
		w.Options = append(w.Options, args[:end]...) // Ours go last, where --worktree cannot take a prompt for its value.
		return
	}
	w.Options, w.Rest = slices.Clone(args[:end]), args[end:]
}

func isName(name string) bool {
	return name != "" && name == inert.Line(name) && utf8.RuneCountInString(name) <= maxName && name[0] != '@' && name[0] != '-'
}

func (w *Window) takeCwd() (err error) {
	dir, given := w.take("--cwd")
	w.Cwd, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	if info, err := os.Stat(w.Cwd); given && (dir == "" || err != nil || !info.IsDir()) {
		return fmt.Errorf("--cwd needs a folder, and %q is none", dir)
	}
	return nil
}

// option finds a flag by any of its names. Its value is what follows the = or else the next word.
func (w *Window) option(names ...string) (flag, value string) {
	for i, word := range w.Options {
		flag, value, joined := strings.Cut(word, "=")
		if !slices.Contains(names, flag) {
			continue
		}
		if !joined && i+1 < len(w.Options) {
			value = w.Options[i+1]
		}
		return flag, value
	}
	return "", ""
}

func (w *Window) has(names ...string) bool {
	flag, _ := w.option(names...)
	return flag != ""
}

// take removes a flag that has a value. If it is given twice, the last one counts.
func (w *Window) take(name string) (value string, found bool) {
	for w.has(name) {
		_, value = w.option(name)
		found = true
		start := slices.IndexFunc(w.Options, func(word string) bool { return word == name || strings.HasPrefix(word, name+"=") })
		end := start + 1
		if w.Options[start] == name && end < len(w.Options) {
			end++
		}
		w.Options = slices.Delete(w.Options, start, end)
	}
	return value, found
}

// takeSwitch removes a flag that has no value.
func (w *Window) takeSwitch(names ...string) (found bool) {
	count := len(w.Options)
	w.Options = slices.DeleteFunc(w.Options, func(word string) bool { return slices.Contains(names, word) })
	return len(w.Options) < count
}

func (w *Window) prepend(words ...string) { w.Options = slices.Concat(words, w.Options) }
