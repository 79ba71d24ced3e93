package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// listedHook is a hook as Codex has loaded it.
type listedHook struct {
	Key, Command, Source, CurrentHash, TrustStatus string
	Enabled                                        bool
}

func (h listedHook) untrusted() bool { return h.TrustStatus != "trusted" }

func ourHooks(ctx context.Context) (hooks []listedHook, fileBroken bool, err error) {
	err = withOwnServer(ctx, func(c *client) error {
		hooks, fileBroken, err = c.ourHooks()
		return err
	})
	return hooks, fileBroken, err
}

// ourHooks are the hooks in the user's own settings whose command is exactly ours. A project may hold one that only looks like it.
// Codex loads none of them if it finds a fault anywhere in their file.
func (c *client) ourHooks() (hooks []listedHook, fileBroken bool, err error) {
	var answer struct {
		Data []struct {
			Hooks    []listedHook
			Warnings []string
		}
	}
	err = c.call("hooks/list", struct{}{}, &answer)
	for _, folder := range answer.Data {
		hooks = append(hooks, folder.Hooks...)
		fileBroken = fileBroken || slices.ContainsFunc(folder.Warnings, func(warning string) bool {
			return strings.HasPrefix(warning, "failed to parse hooks config "+fspath.Resolve(home()))
		})
	}
	hooks = slices.DeleteFunc(hooks, func(h listedHook) bool { return h.Source != "user" || h.Command != host.HookCommand(hookArguments) })
	return hooks, fileBroken, err
}

// trustByHand tells the user how to trust the hooks in settings that Codex cannot write.
func trustByHand(hooks []listedHook) string {
	if len(hooks) == 0 { // Codex gives a hook's checksum only once the hook is in its file.
		return configPath() + " is in a read-only folder. Once the hooks are in place, run setup again for the lines that trust them."
	}
	lines := []string{configPath() + " is in a read-only folder. Change the file that it is made from; at its end, add or replace:"}
	for _, hook := range hooks {
		lines = append(lines, fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q", hook.Key, hook.CurrentHash))
	}
	return strings.Join(lines, "\n")
}

// trustHooks has Codex write the record itself, since only Codex knows how a hook's checksum is made.
func trustHooks() error {
	type trust struct {
		Hash string `json:"trusted_hash"`
	}
	return withOwnServer(context.Background(), func(c *client) error {
		hooks, _, err := c.ourHooks()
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
