package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Linux drops a mount when someone outside replaces what is under it, as editors and git config do.
// So the mounts that hide a path, or keep it unwritable, are watched and made again in the running sandbox.

const mountTimeout = 20 * time.Second

// cover is such a mount. What it lies on is held open, so that its inode cannot be given to a successor.
type cover struct {
	Mount
	under *os.File
}

type covers struct {
	sync.Mutex
	all []cover
}

func (c *covers) open(p *Plan) {
	if !p.EndsDescendants() { // Seatbelt goes by the path
		return
	}
	for _, m := range p.Mounts {
		guards := m.Access == Read && access(p.Mounts, filepath.Dir(m.Path)) == Write
		if guards || m.Access == Hidden && filepath.Dir(m.Path) != home() { // see rebuiltHome
			if file, err := hold(m.Path); err == nil {
				c.all = append(c.all, cover{m, file})
			}
		}
	}
}

func (c *covers) close() {
	c.Lock()
	defer c.Unlock()
	for _, cover := range c.all {
		cover.under.Close()
	}
	c.all = nil
}

func hold(path string) (*os.File, error) { return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) }

// isAt reports whether a file is the one at a path.
func isAt(file *os.File, path string) bool {
	held, closed := file.Stat()
	now, gone := os.Stat(path)
	return closed == nil && gone == nil && os.SameFile(held, now)
}

// Mend covers each hidden or unwritable path that has been replaced. After an error Grok must not go on.
// Lineage returns the process that runs the plan's Command, its first child, and so on down.
func (h *Home) Mend(lineage func() []int) error {
	h.covers.Lock()
	defer h.covers.Unlock()
	for i, c := range h.covers.all {
		for !isAt(c.under, c.Path) {
			successor, err := hold(c.Path)
			if err != nil { // what we cannot open, the worker cannot
				break
			}
			c.under.Close()
			c.under = successor
			h.covers.all[i] = c
			if err := mountIn(lineage(), c.mountArgs()); err != nil && isAt(c.under, c.Path) {
				return fmt.Errorf("%s was replaced, and could not be covered again: %w", c.Path, err)
			}
		}
	}
	return nil
}

func (c cover) mountArgs() []string {
	const sealed = "-oro,nodev,nosuid"
	switch info, err := c.under.Stat(); {
	case c.Access == Read:
		return []string{"--rbind", sealed, c.Path, c.Path} // a plain bind would leave out the covers below
	case err == nil && info.IsDir():
		return []string{"-ttmpfs", sealed, "tmpfs", c.Path}
	default:
		return []string{"--bind", sealed, os.DevNull, c.Path}
	}
}

// mountIn runs mount in Grok's view of the files. It takes nsenter, since a Go program cannot join a user namespace.
func mountIn(lineage []int, args []string) error {
	if len(lineage) < 3 { // bubblewrap outside, bubblewrap inside, Grok
		return errors.New("the sandbox's processes cannot be found")
	}
	view, err := innermostView(lineage[2:])
	if err != nil {
		return err
	}
	defer view.Close()
	owner, err := ownerOfView(lineage[1])
	if err != nil {
		return err
	}
	defer owner.Close()

	enter := []string{"nsenter", "--preserve-credentials", "--mount=/proc/self/fd/3"}
	if !isAt(owner, "/proc/self/ns/user") {
		enter = append(enter, "--user=/proc/self/fd/4")
	}
	ctx, cancel := context.WithTimeout(context.Background(), mountTimeout)
	defer cancel()
	// Not the user's PATH, which may lead into the project.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", slices.Concat(enter, []string{"mount", "-n"}, args)...)
	cmd.Env, cmd.ExtraFiles = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}, []*os.File{view, owner}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}

func openView(pid int) (*os.File, error) { return os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid)) }

// innermostView is the mount namespace of the last process that is still there. Grok makes one inside ours; commands can make none.
func innermostView(lineage []int) (view *os.File, err error) {
	for _, pid := range slices.Backward(lineage) {
		if view, err = openView(pid); err == nil {
			break
		}
	}
	return view, err
}

// ownerOfView is the user namespace in which bubblewrap made its mounts. The user is root there, and no process stays in it.
func ownerOfView(pid int) (*os.File, error) {
	view, err := openView(pid)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	const getUserNamespace = 0xb701 // NS_GET_USERNS
	fd, _, errno := syscall.Syscall(syscall.SYS_IOCTL, view.Fd(), getUserNamespace, 0)
	if errno != 0 {
		return nil, errno
	}
	return os.NewFile(fd, "user namespace"), nil
}
