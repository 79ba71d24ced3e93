package sqlite

import "golang.org/x/sys/unix"

// networkFileSystem names the kind of a file system that is shared over a network, or returns "".
func networkFileSystem(fs *unix.Statfs_t) string {
	if fs.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(fs.Fstypename[:])
}
