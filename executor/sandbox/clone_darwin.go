package sandbox

import "golang.org/x/sys/unix"

// clonesAreFree means that a copy of a folder takes no space and little time.
const clonesAreFree = true

// cloneTree clones a folder in one call, which APFS can do within a volume.
func cloneTree(from, to string) error {
	if unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) == nil {
		return nil
	}
	return copyTree(from, to)
}
