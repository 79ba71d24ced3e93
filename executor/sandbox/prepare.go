package sandbox

import (
	"errors"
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

// prepareFiles makes all that the mounts refer to.
func (b *Box) prepareFiles() error {
	b.atClose(b.removeSupport)
	if err := RemoveAll(b.supportDir()); err != nil {
		return err
	}
	for _, dir := range slices.Concat(b.privateDirs(), b.Needs.Write, under(b.supportDir(), emptyFolder)) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if err := b.supplyCopy(); err != nil || !b.Sandboxed {
		return err
	}
	for _, step := range []func() error{b.writeSupport, b.createWritable, b.replaceLayers} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *Box) writeSupport() error {
	files := map[string][]byte{b.canary(): []byte("canary\n"), filepath.Join(b.supportDir(), emptyFile): nil}
	if b.repo.top != "" {
		secrets := b.Secrets
		if b.Copy != nil {
			secrets = append(b.emptySecrets(), secrets...)
		}
		files[filepath.Join(b.supportDir(), excludesFile)] = b.repo.excludes(secrets, b.credentials())
	}
	for _, path := range b.unlessOpened(registrySettings()) {
		if m := (Mount{Path: resolve(path), Access: Redacted}); slices.Contains(b.Mounts, m) {
			files[b.standIn(m)] = redact(path, b.closed())
		}
	}
	for path, data := range files {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// createWritable makes the caches of the project's jobs, and the granted paths that do not exist yet.
func (b *Box) createWritable() error {
	if err := errors.Join(useCache(b.cacheDir()), useCache(b.cacheDir()+".home")); err != nil {
		return err
	}
	for _, m := range b.Mounts {
		if m.Access != Write {
			continue
		}
		isFile := slices.ContainsFunc(b.grants.Write, func(path string) bool { return !strings.HasSuffix(path, "/") && resolve(path) == m.Path })
		if err := create(b.source(m), !isFile); err != nil {
			return err
		}
	}
	return nil
}

// replaceLayers does by variables what the system cannot do by mounts.
func (b *Box) replaceLayers() error {
	if b.canMount && !b.lacksCacheLayer {
		return nil
	}
	if !b.canMount {
		// The folder is not in the session's, whose path is too long for a socket.
		temp, err := os.MkdirTemp("/tmp", "job-")
		if err != nil {
			return err
		}
		b.atClose(func() error { return RemoveAll(temp) })
		b.Env["TMPDIR"] = resolve(temp)
		if m := (Mount{Path: resolve(home() + "/.npmrc"), Access: Redacted}); slices.Contains(b.Mounts, m) {
			b.Env["NPM_CONFIG_USERCONFIG"] = b.standIn(m)
		}
	}
	return b.redirectCaches()
}

func (b *Box) removeSupport() error {
	err := errors.Join(RemoveAll(b.supportDir()), os.RemoveAll(b.canary()))
	for _, dir := range append(slices.Clone(b.Needs.Write), SessionDir(b.SessionID)) {
		_ = os.Remove(dir) // It stays if the worker keeps something in it.
	}
	return err
}

// probe has the init try what the plan forbids, before any command runs.
func (b *Box) probe() error {
	var probe inside.Probe
	if b.Sandboxed {
		probe = inside.Probe{Unreadable: []string{b.canary()}, Unwritable: []string{home(), b.supportDir()}, NoRoute: !b.Network, Outsider: os.Getpid()}
		for _, m := range b.Mounts {
			switch {
			case m.Access == Hidden:
				probe.Unreadable = append(probe.Unreadable, m.Path)
			case m.Access == Read && fspath.Within(m.Path, b.Dir):
				probe.Unwritable = append(probe.Unwritable, m.Path)
			}
		}
	}
	if b.closed() && b.canMount {
		listener, err := b.outsideListener()
		if err != nil {
			return err
		}
		defer listener.Close()
		probe.Listener = listener.Addr().String()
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

// outsideListener listens on a port that the sandbox's own loopback does not use too.
func (b *Box) outsideListener() (net.Listener, error) {
	listener, err := net.Listen("tcp", anyLoopback)
	if err != nil || !slices.Contains(b.listening, listener.Addr().String()) {
		return listener, err
	}
	defer listener.Close()
	return b.outsideListener()
}
