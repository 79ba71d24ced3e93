package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agent-intercom/executor/sandbox/inside"
)

// Linux drops a mount when someone outside replaces what is under it, as editors and git config do.
// So the mounts that hide a path, or keep it unwritable, are watched and made again in the running sandbox.
// On a kernel that cannot block the user's socket files itself, each of those gets such a mount too.

// coverPoll is how long a running command can reach a file that the user has just replaced, or a socket that was just opened.
const coverPoll = 100 * time.Millisecond

// cover is a watched mount.
type cover struct {
	Mount
	// under is what the mount lies on.
	under os.FileInfo
	// held keeps that file open, so that its inode cannot be given to a successor. A socket cannot be opened; its time tells instead.
	held *os.File
}

// look notes what is at the path outside now, and reports whether that is something new.
func (c *cover) look(path string) (replaced bool) {
	now, err := os.Stat(path)
	if err != nil || c.under != nil && os.SameFile(now, c.under) && (c.held != nil || now.ModTime().Equal(c.under.ModTime())) {
		return false
	}
	c.release()
	c.under = now
	if now.Mode().IsRegular() || now.IsDir() {
		c.held, _ = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // What we cannot open, commands cannot open either.
	}
	return true
}

func (c *cover) release() {
	if c.held != nil {
		c.held.Close()
		c.held = nil
	}
}

// watchCovers notes what each mount will lie on. It comes before the mounts are made, so that no replacement is missed.
func (b *Box) watchCovers() {
	b.covers = map[string]*cover{}
	for _, m := range b.Mounts {
		guards := m.Access == Read && access(b.Mounts, filepath.Dir(m.Path)) == Write && m.Source == ""
		hides := (m.Access == Hidden || m.Access == Redacted) && (filepath.Dir(m.Path) != home() || len(children(home())) > maxMasks) // See rebuiltHome.
		if guards || hides {
			b.covers[m.Path] = &cover{Mount: m}
			b.covers[m.Path].look(b.source(m))
		}
	}
}

// keepCovered restores the covers until the sandbox ends.
func (b *Box) keepCovered() {
	ticker := time.NewTicker(coverPoll)
	defer ticker.Stop()
	for b.RestoreCovers() == nil {
		select {
		case <-ticker.C:
		case <-b.exited:
			return
		}
	}
}

// RestoreCovers covers each hidden or unwritable path that has been replaced. If it cannot, it ends the sandbox and returns the reason.
// The box does this by itself several times a second and before each command. A worker calls it before each of its tools.
func (b *Box) RestoreCovers() error {
	b.covering.Lock()
	defer b.covering.Unlock()
	if b.coverFailure != nil || b.covers == nil {
		return b.coverFailure
	}
	if !b.socketsBlocked && !b.Network {
		b.watchSockets()
	}
	for {
		due := b.replacedCovers()
		if len(due) == 0 {
			return nil
		}
		if _, err := b.mount(inside.Mounts{Covers: due}); err != nil {
			b.coverFailure = &Unavailable{
				Reason: fmt.Sprintf("%s appeared or was replaced, and could not be covered: %v", due[0].Path, err),
				Cure:   "Continue the session, which covers it afresh. Covering it during a run takes nsenter, from util-linux, and Linux 5.12 or later.",
			}
			b.control.Close()
			return b.coverFailure
		}
	}
}

func (b *Box) watchSockets() {
	for _, path := range b.exposedSockets() {
		if b.covers[path] == nil {
			b.covers[path] = &cover{Mount: Mount{Path: path, Access: Hidden}}
		}
	}
}

// exposedSockets are the user's socket files that the sandbox shows, and that have not been granted.
func (p *Plan) exposedSockets() (paths []string) {
	for _, path := range listeningSockets(p.Cwd) {
		path = resolve(path)
		// A socket cannot be reached through a layer.
		if a := access(p.Mounts, path); (a == Read || a == Write) && p.Outside(path) == path && !slices.Contains(p.openSockets(), path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (b *Box) replacedCovers() (due []inside.Cover) {
	for _, c := range b.covers {
		if !c.look(b.source(c.Mount)) {
			continue
		}
		mount := inside.Cover{Path: c.Path}
		switch {
		case c.Access == Read:
		case c.under.IsDir():
			mount.Source = filepath.Join(b.supportDir(), emptyFolder)
		default:
			mount.Source = b.standIn(c.Mount)
		}
		due = append(due, mount)
	}
	slices.SortFunc(due, func(a, b inside.Cover) int { return strings.Compare(a.Path, b.Path) })
	return due
}

func (b *Box) releaseCovers() {
	b.covering.Lock()
	defer b.covering.Unlock()
	for _, c := range b.covers {
		c.release()
	}
	b.covers = nil
}
