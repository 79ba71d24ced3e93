package sqlite

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// ErrNetworkDisk means that a database would be on a file system that other machines can mount. Its write-ahead log
// is coordinated through shared memory, which they do not share, so two of them would damage it.
var ErrNetworkDisk = errors.New("a database cannot be kept safely on a network file system")

// statfs is replaced in tests, which cannot mount a network file system.
var statfs = unix.Statfs

func checkLocal(dir string) error {
	var fs unix.Statfs_t
	if err := statfs(dir, &fs); err != nil {
		return &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	if kind := networkFileSystem(&fs); kind != "" {
		return fmt.Errorf("%w, and %s is on %s", ErrNetworkDisk, dir, kind)
	}
	return nil
}
