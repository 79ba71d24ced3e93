package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/host"
	"agent-intercom/internal/jsonlist"
)

const hookArguments = "hook --host " + string(Kind)

// hooksPath is the user's own hooks file. A plugin's hooks would have to be trusted again after every update.
func hooksPath() string { return filepath.Join(home(), "hooks.json") }

func isOurs(command string) bool {
	return strings.Contains(command, host.WakeProgram+" "+hookArguments)
}

// Install adds our hooks to the user's, and records that they are trusted. Codex would otherwise ask before the next session opens.
func (h Host) Install() ([]host.Change, error) {
	if !h.Program().Installed() {
		return nil, nil
	}
	changes, err := host.EditFile(hooksPath(), "add the hooks that keep sessions from overwriting each other's files", withHooks)
	if err != nil {
		return nil, err
	}
	var hooks []listedHook
	if len(changes) == 0 {
		// A Codex that does not answer must not stop the other hosts' set-up. Doctor reports it.
		hooks, _, _ = ourHooks(context.Background())
		if !slices.ContainsFunc(hooks, listedHook.untrusted) {
			return nil, nil
		}
	}
	trust := host.Change{Path: configPath(), Summary: "trust those hooks, and no others", Apply: trustHooks}
	if host.ReadOnly(configPath()) {
		trust.ByHand = trustByHand(hooks)
	}
	return append(changes, trust), nil
}

// Remove takes our hooks out. The record of trust stays: it holds their checksums, and so trusts nothing else.
func (Host) Remove() ([]host.Change, error) {
	return host.EditFile(hooksPath(), "take our hooks out", withoutHooks)
}

// hookGroup is one element of an event's list in a hooks file.
type hookGroup struct {
	Matcher string
	Hooks   []hookHandler
}

type hookHandler struct {
	Type, Command string
	Timeout       int
}

// readGroup gives the zero value for an item of another shape.
func readGroup(item json.RawMessage) (group hookGroup) {
	if json.Unmarshal(item, &group) != nil {
		return hookGroup{}
	}
	return group
}

func isOurGroup(item json.RawMessage) bool {
	group := readGroup(item)
	return len(group.Hooks) == 1 && isOurs(group.Hooks[0].Command)
}

// sameGroup ignores the layout, since the user's editor may have formatted the file.
func sameGroup(a, b json.RawMessage) bool {
	first, second := readGroup(a), readGroup(b)
	return first.Matcher == second.Matcher && slices.Equal(first.Hooks, second.Hooks)
}

// withHooks never moves one of the user's hooks, since Codex records trust by a hook's position.
func withHooks(text string) (string, error) {
	ours := host.HooksFile(hookArguments, hookEvents)
	text = strings.TrimPrefix(text, "\ufeff") // Codex loads no hook from a file with a byte order mark.
	if strings.TrimSpace(text) == "" {
		return string(ours), nil
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		line := 1 + strings.Count(text[:fault.Offset-1], "\n")
		return "", fmt.Errorf("line %d: Codex reads only plain JSON here, without comments or trailing commas", line)
	}
	var wanted struct{ Hooks map[string][1]json.RawMessage }
	if err := json.Unmarshal(ours, &wanted); err != nil {
		return "", err
	}
	for _, entry := range hookEvents {
		groups, err := jsonlist.Open(text, "hooks", entry.Event)
		if err != nil {
			return "", err
		}
		group := wanted.Hooks[entry.Event][0]
		switch i := slices.IndexFunc(groups.Items, isOurGroup); {
		case i < 0:
			groups.Append(group)
		case !sameGroup(groups.Items[i], group):
			groups.Replace(i, group)
		}
		text = groups.Text()
	}
	return text, nil
}

// withoutHooks leaves an empty group where hooks of the user's follow ours, so that those keep their position.
func withoutHooks(text string) (string, error) {
	if !isOurs(text) {
		return text, nil
	}
	for _, entry := range hookEvents {
		groups, err := jsonlist.Open(text, "hooks", entry.Event)
		if err != nil {
			return "", err
		}
		switch i := slices.IndexFunc(groups.Items, isOurGroup); i {
		case -1:
			continue
		case len(groups.Items) - 1:
			groups.Delete(i)
		default:
			groups.Replace(i, json.RawMessage(`{"hooks": []}`))
		}
		text = groups.Text()
	}
	return text, nil
}
