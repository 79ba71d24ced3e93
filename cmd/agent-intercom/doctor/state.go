package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
	"agent-intercom/plugin"
)

func state(ctx context.Context) []Finding {
	const name = "state folder"
	dir := host.StateDir()
	peers, err := everyone(ctx, dir)
	if err != nil {
		fix := "export AGENT_INTERCOM_HOME=~/agent-intercom-state   # a fresh one, for the hosts too"
		if info, missing := os.Stat(dir); missing == nil && info.IsDir() && !writable(dir) {
			fix = "chmod -R u+rwX " + host.ShellWord(dir)
		}
		return []Finding{failure(name, err, fix)}
	}
	folder := Finding{name, OK, show.Folder(dir), ""}
	if info, err := os.Stat(dir); err == nil && info.Mode().Perm()&0o077 != 0 {
		folder = Finding{name, Warn, "other users can look into " + dir, "chmod 700 " + host.ShellWord(dir)}
	}
	return slices.Concat([]Finding{folder, skew(peers)}, sessions(peers))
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

func skew(peers []intercom.Peer) Finding {
	const name = "versions"
	var others []string
	for _, peer := range peers {
		if peer.Online && peer.Host != host.Broker && peer.Version != version.Number {
			others = append(others, fmt.Sprintf("%q runs %s", peer.Name, peer.Version))
		}
	}
	if len(others) > 0 {
		return Finding{name, Warn, excerpt.List(others) + ", and this is " + version.Number, "/reload-plugins   # in each of those sessions"}
	}
	return Finding{name, OK, "no running server differs from " + version.Number, ""}
}

// sessions names the peers that mail from here would not reach or wake, with one finding for each cause.
func sessions(peers []intercom.Peer) []Finding {
	const name = "sessions"
	scope, _ := plugin.Scope() // It has been checked.
	var causes []Finding
	named, online := map[Finding][]string{}, 0
	for _, peer := range peers {
		if peer.Host == host.Shell || peer.Host == host.Job || peer.Host == host.Broker {
			continue
		}
		if peer.Online {
			online++
		}
		var cause Finding
		switch {
		case !peer.Online:
			cause = Finding{name, Warn, "offline with unread mail, which waits until that session is resumed", host.Product + " list --all"}
		case peer.Scope != scope:
			cause = Finding{name, Warn, "in another AGENT_INTERCOM_SCOPE_ID, so not listed here, and reached only by id", ""}
		case peer.Route == "":
			cause = Finding{name, Warn, "cannot be woken: " + peer.Obstacle, ""}
		default:
			continue
		}
		if named[cause] = append(named[cause], fmt.Sprintf("%q", peer.Name)); len(named[cause]) == 1 {
			causes = append(causes, cause)
		}
	}
	for i, cause := range causes {
		causes[i].Detail = excerpt.List(named[cause]) + ": " + cause.Detail
	}
	return append([]Finding{{name, OK, fmt.Sprint(online, " online"), ""}}, causes...)
}
