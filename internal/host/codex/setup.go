package codex

import (
	"context"
	"encoding/json"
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
	if len(changes) == 0 {
		hooks, err := ourHooks(context.Background())
		if err != nil || !slices.ContainsFunc(hooks, listedHook.untrusted) {
			return nil, nil //nolint:nilerr // A Codex that does not answer must not stop the other hosts' set-up. Doctor reports it.
		}
	}
	trust := host.Change{Path: configPath(), Summary: "trust those hooks, and no others", Apply: trustHooks}
	return append(changes, trust), nil
}

// Remove takes our hooks out. The record of trust stays: it holds their checksums, and so trusts nothing else.
func (Host) Remove() ([]host.Change, error) {
	return host.EditFile(hooksPath(), "take our hooks out", withoutHooks)
}

// hookGroup is one element of an event's list in a hooks file.
type hookGroup struct{ Hooks []struct{ Command string } }

func isOurGroup(item json.RawMessage) bool {
	var group hookGroup
	return json.Unmarshal(item, &group) == nil && len(group.Hooks) == 1 && isOurs(group.Hooks[0].Command)
}

// withHooks never moves one of the user's hooks, since Codex records trust by a hook's position.
func withHooks(text string) (string, error) {
	var wanted struct{ Hooks map[string][1]json.RawMessage }
	if err := json.Unmarshal(host.HooksFile(hookArguments, hookEvents), &wanted); err != nil {
		return "", err
	}
	if strings.TrimSpace(text) == "" {
		return string(host.HooksFile(hookArguments, hookEvents)), nil
	}
	for _, entry := range hookEvents {
		groups, err := jsonlist.Open(text, "hooks", entry.Event)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(groups.Items, isOurGroup); i >= 0 {
			groups.Replace(i, wanted.Hooks[entry.Event][0])
		} else {
			groups.Append(wanted.Hooks[entry.Event][0])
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

// listedHook is a hook as Codex has loaded it.
type listedHook struct {
	Key, Command, Source, CurrentHash, TrustStatus string
	Enabled                                        bool
}

func (h listedHook) untrusted() bool { return h.TrustStatus != "trusted" }

func ourHooks(ctx context.Context) (hooks []listedHook, err error) {
	err = withOwnServer(ctx, func(c *client) error {
		hooks, err = c.ourHooks()
		return err
	})
	return hooks, err
}

// ourHooks are the hooks in the user's own settings whose command is exactly ours. A project may hold one that only looks like it.
func (c *client) ourHooks() (hooks []listedHook, err error) {
	var answer struct {
		Data []struct{ Hooks []listedHook }
	}
	err = c.call("hooks/list", struct{}{}, &answer)
	for _, folder := range answer.Data {
		hooks = append(hooks, folder.Hooks...)
	}
	return slices.DeleteFunc(hooks, func(h listedHook) bool { return h.Source != "user" || h.Command != host.HookCommand(hookArguments) }), err
}

// trustHooks has Codex write the record itself, since only Codex knows how a hook's checksum is made.
func trustHooks() error {
	type trust struct {
		Hash string `json:"trusted_hash"`
	}
	return withOwnServer(context.Background(), func(c *client) error {
		hooks, err := c.ourHooks()
		if err != nil {
			return err
		}
		state := map[string]trust{}
		for _, hook := range hooks {
			state[hook.Key] = trust{hook.CurrentHash}
		}
		value, err := json.Marshal(state)
		if err != nil {
			return err
		}
		edits := fmt.Sprintf(`{"edits":[{"keyPath":"hooks.state","mergeStrategy":"upsert","value":%s}]}`, value)
		return c.call("config/batchWrite", json.RawMessage(edits), new(struct{}))
	})
}
