package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/fsnotify/fsnotify"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
	"agent-intercom/plugin/settings"
)

// programs checks the copies that hooks, allow rules and monitors name.
func programs(ctx context.Context) check.Finding {
	const name check.Name = "programs"
	for _, program := range []string{host.Product, host.WakeProgram} {
		path := filepath.Join(host.BinDir(), program)
		if number, err := check.VersionOf(ctx, path); err != nil {
			return name.Fail(path+" is missing or does not run", host.SetupCommand())
		} else if number != version.Number {
			return name.Warn(fmt.Sprintf("%s is version %s, and this one is %s", path, number, version.Number), check.Reinstall)
		}
	}
	return name.OK(version.Number + " in " + show.Folder(host.BinDir()))
}

// variables finds one that is set wrongly.
func variables() *check.Finding {
	const name check.Name = "variables"
	if _, err := settings.Read(); err != nil {
		return new(failure(name, err, check.Reinstall))
	}
	if !filepath.IsAbs(host.StateDir()) {
		return new(name.Fail("AGENT_INTERCOM_HOME is a relative path, so each folder has an intercom of its own", `export AGENT_INTERCOM_HOME="$PWD/$AGENT_INTERCOM_HOME"`))
	}
	return nil
}

// watches takes a watch as a server would.
func watches(context.Context) check.Finding {
	const name check.Name = "watch limits"
	const polling = "so new sessions poll for mail, more slowly"
	raise := func(limit string, to int) string {
		if runtime.GOOS != "linux" {
			return "ulimit -n 10240"
		}
		return fmt.Sprintf("sudo sysctl fs.inotify.%s=%d", limit, to)
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return name.Warn("no watcher is left, "+polling, raise("max_user_instances", 8192))
	}
	defer watcher.Close()
	if self, err := os.Executable(); err == nil && watcher.Add(self) != nil {
		return name.Warn("no watch is left, "+polling, raise("max_user_watches", 1<<20))
	}
	return name.OK("a watch is free")
}
