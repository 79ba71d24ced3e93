package evidence

import (
	"io/fs"
	"os"
	"path"
)

// ownerCanEnter are the permissions without which a folder's owner cannot see what is in it.
const ownerCanEnter = 0o500

// reopenFolders gives their owner access again to the folders that a task has closed, as
// `chmod -R 644` does. All their files would otherwise seem to have been deleted. It reports
// whether it opened any.
func reopenFolders(dir string, now revision) (opened bool) {
	for name, e := range now.updates {
		was := now.base[name]
		wasClosed := was.Mode.IsDir() && was.Mode&ownerCanEnter != ownerCanEnter
		if e.Mode.IsDir() && e.Mode&ownerCanEnter != ownerCanEnter && !wasClosed {
			opened = reopenTree(dir, name) || opened
		}
	}
	return opened
}

// reopenTree opens a folder below dir, and all below it, to their owner.
func reopenTree(dir, name string) (opened bool) {
	root, err := openRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), path.Clean(name), func(name string, d fs.DirEntry, _ error) error { // What stays closed shows in the next scan.
		if d == nil || !d.IsDir() {
			return nil
		}
		if info, err := root.Lstat(name); err == nil && info.IsDir() && info.Mode()&ownerCanEnter != ownerCanEnter {
			opened = root.Chmod(name, info.Mode()|ownerCanEnter) == nil || opened
		}
		return nil
	})
	return opened
}

// reopen does so for one folder that no snapshot describes, such as the top of the project.
func reopen(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() && info.Mode()&ownerCanEnter != ownerCanEnter {
		_ = os.Chmod(dir, info.Mode()|ownerCanEnter) // If it stays closed, reading it says so.
	}
}
