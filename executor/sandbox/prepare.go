package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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
	if b.repo.Root != "" {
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
