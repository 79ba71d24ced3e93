package evidence

import (
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxDiffSize is the largest file that is compared or merged line by line.
	maxDiffSize = 4 << 20
	// maxSavedSize is the largest file whose contents are kept.
	maxSavedSize = 256 << 20
	// A project past one of these limits is refused before anything is copied.
	maxFiles = 500_000
	maxBytes = 8 << 30
)

// clockTick is more than the time by which the clock of a file system may lag behind.
const clockTick = 30 * time.Millisecond

// entry is the state of one path. The zero value stands for a path that does not exist.
type entry struct {
	Flags flags
	Mode  fs.FileMode
	Size  int64
	Inode uint64
	// ModTime is a file's modification time in Unix nanoseconds, or zero.
	ModTime int64
	// Stamp digests the inode, size and times: while it stays the same, so do the contents.
	Stamp uint64
	// Blob is the id of the contents, or of a symlink's target. It is empty if they are not kept.
	Blob string
}

// flags are stored, so new ones go at the end.
type flags uint16

const (
	present      flags = 1 << iota
	ignored            // excluded by the ignore rules, and so in no diff
	guarded            // something that the user's next command would run
	gitData            // .git, or inside it
	gitDirectory       // the top of a git directory
	racy               // so fresh that another write might leave the same stamp
	unlisted           // a folder that could not be read
	predatesTask       // in a change set: the file is older than the task, whatever its name was
	walked             // an ignored folder whose contents are in the snapshot
)

func (e entry) is(f flags) bool { return e.Flags&f != 0 }
func (e entry) exists() bool    { return e.is(present) }
func (e entry) saved() bool     { return e.Blob != "" }
func (e entry) covered() bool   { return e.exists() && !e.is(ignored) }

func (e entry) isRegular() bool { return e.exists() && e.Mode.IsRegular() }

// knownByStamp is true of an ignored folder that was not searched.
func (e entry) knownByStamp() bool { return e.Mode.IsDir() && e.is(ignored) && !e.is(walked) }

// isFile is true of what a report lists: a file, a symlink, or a folder that could not be read.
func (e entry) isFile() bool { return e.exists() && (!e.Mode.IsDir() || e.is(unlisted)) }

// restorable reports whether the entry can be written out again.
func (e entry) restorable() bool {
	return !e.exists() || e.saved() || e.Mode.IsDir() && !e.knownByStamp()
}

// same compares what a user would: type, permissions and contents.
func (e entry) same(other entry) bool {
	switch {
	case e.exists() != other.exists() || e.Mode != other.Mode:
		return false
	case e.Mode.IsDir():
		return !e.knownByStamp() || !other.knownByStamp() || e.Stamp == other.Stamp
	case e.saved() && other.saved():
		return e.Blob == other.Blob
	}
	return e.Stamp == other.Stamp
}

// specialModes are in the order of their bits in a Unix mode.
var specialModes = [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid}

func (e entry) unixMode() uint32 {
	bits := uint32(e.Mode.Perm())
	for i, mode := range specialModes {
		if e.Mode&mode != 0 {
			bits |= unix.S_ISVTX << i
		}
	}
	return bits
}

// newEntry describes a file as of now.
func newEntry(stat *unix.Stat_t, now time.Time) entry {
	e := entry{Flags: present, Mode: fs.FileMode(stat.Mode & 0o777), Size: stat.Size, Inode: stat.Ino}
	for i, mode := range specialModes {
		if stat.Mode&(unix.S_ISVTX<<i) != 0 {
			e.Mode |= mode
		}
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.ModTime = stat.Mtim.Nano()
	case unix.S_IFDIR:
		e.Mode, e.Size = e.Mode|fs.ModeDir, 0
	case unix.S_IFLNK:
		e.Mode = fs.ModeSymlink
	default:
		e.Mode |= fs.ModeIrregular
	}
	// The change time is the one that a worker cannot set back.
	e.Stamp = stampOf(int64(stat.Ino), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
	tick := clockTick
	if stat.Ctim.Nsec == 0 { // a file system that counts in seconds
		tick = 2 * time.Second
	}
	if stat.Ctim.Nano() > now.Add(-tick).UnixNano() {
		e.Flags |= racy
	}
	return e
}

func stampOf(parts ...int64) (stamp uint64) {
	for _, part := range parts {
		stamp = (stamp ^ uint64(part)) * 0x9e3779b97f4a7c15
		stamp ^= stamp >> 32
	}
	return stamp
}

// snapshot is the state of a tree, by path below its root.
type snapshot map[string]entry

// revision is a new state of a tree, given by how it differs from a snapshot. Little changes
// between two turns, so this spares a second copy in memory and a pass over it.
type revision struct {
	base snapshot
	// updates has a zero entry for a path that is gone.
	updates snapshot
}

func (r revision) at(name string) entry {
	if e, updated := r.updates[name]; updated {
		return e
	}
	return r.base[name]
}

// changed lists, in order, the paths in which a user would see a difference.
func (r revision) changed() []string {
	return slices.DeleteFunc(sortedKeys(r.updates), func(name string) bool { return r.base[name].same(r.updates[name]) })
}

// result is flatten for a base that must stay as it is. Without updates, it is the base itself.
func (r revision) result() snapshot {
	if len(r.updates) > 0 {
		r.base = maps.Clone(r.base)
	}
	return r.flatten()
}

// flatten writes the updates into the base and returns it. The revision must not be used afterwards.
func (r revision) flatten() snapshot {
	if len(r.base) == 0 {
		return r.updates
	}
	for name, e := range r.updates {
		if e.exists() {
			r.base[name] = e
		} else {
			delete(r.base, name)
		}
	}
	return r.base
}
