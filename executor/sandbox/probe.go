package sandbox

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/executor/sandbox/inside"
	"agent-intercom/internal/fspath"
)

// canary is a file beside the support folder. The probe must not be able to read it.
func (p *Plan) canary() string { return filepath.Join(SessionDir(p.SessionID), "canary") }

// probe has the init try what the plan forbids, before any command runs.
func (b *Box) probe() error {
	probe := b.forbidden()
	if b.closed() && b.canMount {
		listener, err := b.outsideListener()
		if err != nil {
			return err
		}
		defer listener.Close()
		probe.Listener = listener.Addr().String()
		if b.socketsBlocked {
			probe.Socket = filepath.Join(b.supportDir(), "probe.sock")
			socket, err := listenOnFile(probe.Socket)
			if err != nil {
				return err
			}
			defer socket.Close()
		}
	}
	for path, c := range b.covers {
		if c.under != nil && c.under.Mode()&os.ModeSocket != 0 {
			probe.CoveredSockets = append(probe.CoveredSockets, path)
		}
	}
	var breaches []string
	if _, err := b.exchange(probe, &breaches); err != nil {
		return err
	}
	if len(breaches) > 0 {
		return &Unavailable{
			Reason: "its limits do not hold: a command could " + strings.Join(breaches[:min(len(breaches), 3)], ", and "),
			Cure:   "Check that the sandbox's program is the system's own, and not a stand-in for it. " + turnOff,
		}
	}
	return nil
}

// forbidden lists what must fail under the plan.
func (p *Plan) forbidden() inside.Probe {
	if !p.Sandboxed {
		return inside.Probe{}
	}
	probe := inside.Probe{Unreadable: []string{p.canary()}, Unwritable: []string{home(), p.supportDir()}, NoRoute: !p.Network, Outsider: os.Getpid()}
	probe.Redacted = map[string]string{}
	for _, m := range p.Mounts {
		switch {
		case m.Access == Hidden:
			probe.Unreadable = append(probe.Unreadable, p.whollyHidden(m.Path)...)
		case m.Access == Redacted:
			probe.Redacted[m.Path] = p.standIn(m)
		case m.Access == Read && fspath.Within(m.Path, p.Dir):
			probe.Unwritable = append(probe.Unwritable, m.Path)
		}
	}
	return probe
}

// whollyHidden returns a hidden path if nothing in it is shown, and else some of its entries of which that is true.
func (p *Plan) whollyHidden(path string) (paths []string) {
	const enough = 20
	showsSome := func(dir string) bool {
		return slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Access != Hidden && fspath.Within(m.Path, dir) })
	}
	if !showsSome(path) {
		return []string{path}
	}
	entries, _ := os.ReadDir(path) // What we cannot list, commands cannot list either.
	for _, entry := range entries[:min(len(entries), enough)] {
		// A link may lead to something that is not hidden.
		if child := filepath.Join(path, entry.Name()); entry.Type()&os.ModeSymlink == 0 && !showsSome(child) {
			paths = append(paths, child)
		}
	}
	return paths
}

// outsideListener listens on a port that the sandbox's own loopback does not use too.
func (b *Box) outsideListener() (net.Listener, error) {
	listener, err := net.Listen("tcp", anyLoopback)
	if err != nil || !slices.Contains(b.listening, listener.Addr().String()) {
		return listener, err
	}
	defer listener.Close()
	return b.outsideListener()
}

// listenOnFile listens on a socket file, which stays until its folder is removed.
func listenOnFile(path string) (net.Listener, error) {
	address, dir, err := inside.SocketAddress(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // By then the address names nothing, or something else.
	return listener, nil
}
