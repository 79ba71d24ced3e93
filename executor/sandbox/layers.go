package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"agent-intercom/executor/sandbox/inside"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/lock"
)

const mountTimeout = 20 * time.Second

// noLayersError names the folders that could not be given a layer.
type noLayersError struct {
	paths []string
	cause error // nil if it was the kernel that refused them
}

func (e *noLayersError) Error() string {
	return fmt.Sprintf("no overlay on %s, so jobs start slowly: %v", excerpt.List(e.paths), cmp.Or(e.cause, errors.New("the kernel or the file system refuses it")))
}

// addLayers turns each Layered mount, which bubblewrap has made read-only, into an overlay. That is done from outside,
// since older versions of bubblewrap cannot do it, and on Ubuntu nothing inside a sandbox may mount.
func (b *Box) addLayers() error {
	var overlays []inside.Overlay
	var paths []string
	for _, m := range b.Mounts {
		if m.Access != Layered {
			continue
		}
		overlay, err := b.overlayFor(m)
		if err != nil {
			return err
		}
		overlays, paths = append(overlays, overlay), append(paths, m.Path)
	}
	if len(overlays) == 0 {
		return nil
	}
	// The deepest come first, so that a layer that holds another keeps it on top like any other mount.
	slices.Reverse(overlays)
	refused, err := b.mount(inside.Mounts{Overlays: overlays})
	if err != nil {
		return &noLayersError{paths, err}
	}
	if len(refused) > 0 {
		return &noLayersError{paths: refused}
	}
	return nil
}

func (b *Box) overlayFor(m Mount) (inside.Overlay, error) {
	dir, isBorrowed := filepath.Join(b.cacheLayers, shortHash(m.Path)), b.Outside(m.Path) != m.Path
	if isBorrowed {
		dir = b.Copy.Layer(m.Path)
	}
	overlay := inside.Overlay{Path: m.Path, Lower: m.Source, Upper: dir + "/changes", Work: dir + "/work"}
	for _, inner := range b.Mounts {
		if inner.Path != m.Path && fspath.Within(inner.Path, m.Path) && !withinAny(inner.Path, overlay.Keep) {
			overlay.Keep = append(overlay.Keep, inner.Path)
		}
	}
	if !isBorrowed {
		if err := dropStale(overlay.Upper, overlay.Lower); err != nil {
			return overlay, err
		}
	}
	// The kernel refuses a work folder that a volatile mount has used before.
	if err := RemoveAll(overlay.Work); err != nil {
		return overlay, err
	}
	return overlay, errors.Join(os.MkdirAll(overlay.Upper, 0o700), os.MkdirAll(overlay.Work, 0o700))
}

// lockCacheLayers takes the first of the project's sets of cache layers that is free. Two mounts must not share a layer,
// so jobs that run at once each have their own, and a job that runs alone always finds what the last one built.
func (b *Box) lockCacheLayers() error {
	for n := 0; ; n++ {
		dir := fmt.Sprint(b.cacheDir(), ".layers-", n)
		held, err := lock.Try(filepath.Join(dir, "lock"), lock.Exclusive)
		if errors.Is(err, lock.ErrHeld) {
			continue
		}
		if err != nil {
			return err
		}
		b.cacheLayers = dir
		b.atClose(held.Close)
		return useCache(dir)
	}
}

// mount runs the mounter on the sandbox, and returns the overlays that were refused.
func (b *Box) mount(mounts inside.Mounts) (refused []string, err error) {
	const getUserNamespace = 0xb701 // NS_GET_USERNS
	descriptor, _, errno := syscall.Syscall(syscall.SYS_IOCTL, b.namespace.Fd(), getUserNamespace, 0)
	if errno != 0 {
		return nil, errno
	}
	owner := os.NewFile(descriptor, "user namespace")
	defer owner.Close()

	args := []string{programPath, inside.MountArgument}
	if !isFileAt(owner, "/proc/self/ns/user") {
		// The user is root in the namespace in which bubblewrap made its mounts. A Go program cannot join one by itself.
		args = append([]string{"/usr/bin/env", "nsenter", "--preserve-credentials", "--user=/proc/self/fd/5"}, args...)
	}
	input, err := json.Marshal(mounts)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), mountTimeout)
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"} // The user's PATH may lead into the project.
	cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = bytes.NewReader(input), &complaint, []*os.File{b.namespace, b.program, owner}
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	err = json.Unmarshal(output, &refused)
	return refused, err
}

func isFileAt(file *os.File, path string) bool {
	held, err := file.Stat()
	if err != nil {
		return false
	}
	now, err := os.Stat(path)
	return err == nil && os.SameFile(held, now)
}

// withoutLayers is the plan without the layers on some paths. A borrowed folder is then copied, and a cache redirected.
func (p *Plan) withoutLayers(paths ...string) *Plan {
	plain := *p
	plain.Mounts = nil
	for _, m := range p.Mounts {
		if m.Access == Layered && slices.Contains(paths, m.Path) {
			if p.Outside(m.Path) != m.Path {
				continue
			}
			m.Access, plain.lacksCacheLayer = Read, true
		}
		plain.Mounts = append(plain.Mounts, m)
	}
	return &plain
}
