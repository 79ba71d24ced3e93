package inside

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const namespaceFile = 3

// runMounter prepares each mount in a copy of the outside's view, where the sources are, and then enters the sandbox to attach it.
// It runs during package initialisation, so it stays on one thread, which is all that changes its namespace.
func runMounter() error {
	var mounts Mounts
	if err := json.NewDecoder(os.Stdin).Decode(&mounts); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making a mount namespace: %w", err)
	}
	refused := []string{}
	overlays, sources := map[string]int{}, map[string]int{}
	for _, overlay := range mounts.Overlays {
		if mount, err := overlay.prepare(); err == nil {
			overlays[overlay.Path] = mount
		} else {
			refused = append(refused, overlay.Path)
		}
	}
	for _, cover := range mounts.Covers {
		if cover.Source == "" {
			continue
		}
		mount, err := cloneMount(cover.Source)
		if err != nil {
			return err
		}
		sources[cover.Path] = mount
	}

	if err := unix.Setns(namespaceFile, unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("entering the sandbox: %w", err)
	}
	for _, overlay := range mounts.Overlays {
		if mount, ok := overlays[overlay.Path]; ok {
			if err := overlay.attach(mount); err != nil {
				return err
			}
		}
	}
	for _, cover := range mounts.Covers {
		// What the sandbox does not show needs no cover.
		if err := cover.attach(sources[cover.Path]); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(refused)
}

// prepare makes the overlay as a mount that is not yet attached anywhere.
func (o Overlay) prepare() (int, error) {
	config, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(config)
	for option, path := range map[string]string{"lowerdir": o.Lower, "upperdir": o.Upper, "workdir": o.Work} {
		// The folder is named by a descriptor, since a comma or colon in its path would split the option.
		dir, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, err
		}
		defer unix.Close(dir)
		if err := unix.FsconfigSetString(config, option, fmt.Sprint("/proc/self/fd/", dir)); err != nil {
			return 0, err
		}
	}
	// Without "volatile", the end of a job would wait until the whole disk was synced.
	for _, flag := range []string{"userxattr", "volatile"} {
		if err := unix.FsconfigSetFlag(config, flag); err != nil {
			return 0, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return 0, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}

func (o Overlay) attach(overlay int) error {
	kept := map[string]int{}
	for _, path := range o.Keep {
		mount, err := cloneMount(path)
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return err
		}
		kept[path] = mount
	}
	if err := attach(overlay, o.Path); err != nil {
		return err
	}
	for path, mount := range kept {
		// An earlier job may have removed the path from its layer, and then nothing is there to hide or to show.
		if err := attach(mount, path); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}

func (c Cover) attach(mount int) (err error) {
	if c.Source == "" {
		if mount, err = cloneMount(c.Path); err != nil {
			return err
		}
	}
	if err := unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return &os.PathError{Op: "making read-only", Path: c.Path, Err: err}
	}
	return attach(mount, c.Path)
}

// cloneMount returns an unattached copy of what is at path, with the mounts below it.
func cloneMount(path string) (int, error) {
	mount, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return 0, &os.PathError{Op: "copying the mount at", Path: path, Err: err}
	}
	return mount, nil
}

func attach(mount int, path string) error {
	if err := unix.MoveMount(mount, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS); err != nil {
		return &os.PathError{Op: "mounting on", Path: path, Err: err}
	}
	return nil
}
