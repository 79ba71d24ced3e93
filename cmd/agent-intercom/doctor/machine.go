package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/fsnotify/fsnotify"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
	"agent-intercom/plugin"
)

// programs checks the copies that hooks, allow rules and monitors name.
func programs(ctx context.Context) Finding {
	const name = "programs"
	for _, program := range []string{host.Product, host.WakeProgram} {
		path := filepath.Join(host.BinDir(), program)
		if number, err := versionOf(ctx, path); err != nil {
			return Finding{name, Fail, path + " is missing or does not run", host.SetupCommand()}
		} else if number != version.Number {
			return Finding{name, Warn, fmt.Sprintf("%s is version %s, and this one is %s", path, number, version.Number), reinstall}
		}
	}
	return Finding{name, OK, version.Number + " in " + show.Folder(host.BinDir()), ""}
}

// variables finds one that is set wrongly.
func variables() *Finding {
	const name = "variables"
	if err := plugin.CheckSettings(); err != nil {
		return new(failure(name, err, reinstall))
	}
	if !filepath.IsAbs(host.StateDir()) {
		return &Finding{name, Fail, "AGENT_INTERCOM_HOME is a relative path, so each folder has an intercom of its own", `export AGENT_INTERCOM_HOME="$PWD/$AGENT_INTERCOM_HOME"`}
	}
	return nil
}

// watches takes a watch as a server would.
func watches(context.Context) Finding {
	const name, polling = "watch limits", "so new sessions poll for mail, more slowly"
	raise := func(limit string, to int) string {
		if runtime.GOOS != "linux" {
			return "ulimit -n 10240"
		}
		return fmt.Sprintf("sudo sysctl fs.inotify.%s=%d", limit, to)
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return Finding{name, Warn, "no watcher is left, " + polling, raise("max_user_instances", 8192)}
	}
	defer watcher.Close()
	if self, err := os.Executable(); err == nil && watcher.Add(self) != nil {
		return Finding{name, Warn, "no watch is left, " + polling, raise("max_user_watches", 1<<20)}
	}
	return Finding{name, OK, "a watch is free", ""}
}
