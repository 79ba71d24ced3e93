package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/check"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
	"agent-intercom/plugin/settings"
)

func state(ctx context.Context) []check.Finding {
	const name check.Name = "state folder"
	dir := host.StateDir()
	peers, err := everyone(ctx, dir)
	if err != nil {
		fix := "export AGENT_INTERCOM_HOME=~/agent-intercom-state   # a fresh one, for the hosts too"
		if info, missing := os.Stat(dir); missing == nil && info.IsDir() && !writable(dir) {
			fix = "chmod -R u+rwX " + host.ShellWord(dir)
		}
		return []check.Finding{failure(name, err, fix)}
	}
	folder := name.OK(show.Folder(dir))
	if info, err := os.Stat(dir); err == nil && info.Mode().Perm()&0o077 != 0 {
		folder = name.Warn("other users can look into "+dir, "chmod 700 "+host.ShellWord(dir))
	}
	return slices.Concat([]check.Finding{folder, versions(peers)}, sessions(peers))
}

func writable(dir string) bool {
	probe, err := os.MkdirTemp(dir, "doctor")
	return err == nil && os.Remove(probe) == nil
}

func everyone(ctx context.Context, dir string) ([]intercom.Peer, error) {
	store, err := intercom.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if !writable(dir) {
		return nil, fmt.Errorf("%s is not writable", dir)
	}
	return store.Everyone()
}

// versions names the sessions whose server is of another version than this program.
func versions(peers []intercom.Peer) check.Finding {
	const name check.Name = "versions"
	var others []string
	for _, peer := range peers {
		if peer.Online && !peer.Remote() && peer.Version != version.Number {
			others = append(others, fmt.Sprintf("%q runs %s", peer.Name, peer.Version))
		}
	}
	if len(others) > 0 {
		return name.Warn(excerpt.List(others)+", and this is "+version.Number, "restart those sessions; in Claude Code, /reload-plugins is enough")
	}
	return name.OK("no running server differs from " + version.Number)
}

// sessions names the peers that mail from here would not reach or wake, with one finding for each cause.
func sessions(peers []intercom.Peer) []check.Finding {
	const name check.Name = "sessions"
	scope, _ := settings.Scope() // It has been checked.
	var causes []check.Finding
	named, online := map[check.Finding][]string{}, 0
	for _, peer := range peers {
		if !peer.LocalAgent() {
			continue
		}
		if peer.Online {
			online++
		}
		var cause check.Finding
		switch {
		case !peer.Online:
			cause = name.Warn("offline with unread mail, which waits until that session is resumed", host.Product+" list --all")
		case peer.Activity == presence.Blocked:
			cause = name.Warn("blocked at "+string(peer.Blocked)+"; answer it in that window, which `attach NAME` shows for a detached session", "")
		case peer.Scope != scope:
			cause = name.Warn("in another AGENT_INTERCOM_SCOPE_ID, so not listed here, and reached only by id", "")
		case peer.Route == "":
			cause = name.Warn("cannot be woken: "+peer.Obstacle, "")
		default:
			continue
		}
		named[cause] = append(named[cause], fmt.Sprintf("%q", peer.Name))
		if len(named[cause]) == 1 {
			causes = append(causes, cause)
		}
	}
	for i, cause := range causes {
		causes[i].Detail = excerpt.List(named[cause]) + ": " + cause.Detail
	}
	return append([]check.Finding{name.OK(fmt.Sprint(online, " online"))}, causes...)
}
