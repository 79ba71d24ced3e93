// Package scan reads a project: what its documents say, what its code defines and what its tests name.
// It never writes to the project, follows a symbolic link or runs anything that the project configures.
package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// The default caps, and the size above which a file is skipped.
const (
	DefaultMaxFiles = 4000
	DefaultMaxTime  = 8 * time.Second
	MaxFileSize     = 512 << 10
)

// The names of the caps in Result.CapsHit.
const (
	CapFiles = "max_files"
	CapTime  = "max_seconds"
)

// Options adjust a scan. The zero value is ready to use.
type Options struct {
	MaxFiles int           // files of any type; 0 means DefaultMaxFiles
	MaxTime  time.Duration // 0 means DefaultMaxTime
	Exclude  []string      // see CheckPattern
	TempDir  string        // where an empty git directory may live during the scan; "" means the system's

	// Known gives the Stamp of a cached file, or "". A file that still matches is not read. Several goroutines call it.
	Known func(path string) string
	// Progress is called after each file, by one goroutine at a time.
	Progress func(done, total int)
}

// Result is what a scan found. A scan that hits a cap keeps what it has, shallowest files first.
type Result struct {
	Files   []File   // every document and source file, by path; a cached path that is missing here is gone
	Seen    int      // files of any type that were not ignored or excluded
	Read    int      // files parsed in this scan: those not Unchanged
	Skipped []Skip   // by path; a skipped folder stands for all that it holds
	CapsHit []string // CapFiles, CapTime
}

// Skip is a path that was left out. A folder's path ends with a slash.
type Skip struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// The reasons for a skip.
const (
	SkipIgnored    = "ignored"    // by git's rules
	SkipExcluded   = "excluded"   // by Options.Exclude
	SkipBuiltIn    = "built_in"   // node_modules and the like
	SkipSymlink    = "symlink"    // never followed
	SkipSpecial    = "special"    // a pipe, socket or device
	SkipTooLarge   = "too_large"  // over MaxFileSize
	SkipBinary     = "binary"     // has a NUL byte near its start
	SkipUnreadable = "unreadable" // the system refused
)

// Project scans the folder root. It fails only if root cannot be read, a pattern is invalid, git is needed
// for ignore rules and cannot run, or ctx ends.
func Project(ctx context.Context, root string, opts Options) (*Result, error) {
	timed, cancel := context.WithTimeout(ctx, cmp.Or(opts.MaxTime, DefaultMaxTime))
	defer cancel()
	root, err := filepath.Abs(root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	result := &Result{}
	files, err := walk(timed, root, opts, result)
	late := errors.Is(err, context.DeadlineExceeded)
	if err != nil && !late {
		return nil, err
	}
	result.Files = files[:0] // The list is filtered in place.
	for i, reason := range loadAll(timed, root, files, opts) {
		switch reason {
		case "":
			if files[i].Language == "" && !files[i].Unchanged {
				continue // a script in another language
			}
			result.Files = append(result.Files, files[i])
			if !files[i].Unchanged {
				result.Read++
			}
		case CapTime:
			late = true
		default:
			result.Skipped = append(result.Skipped, Skip{files[i].Path, reason})
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if late {
		result.CapsHit = append(result.CapsHit, CapTime)
	}
	slices.SortFunc(result.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortFunc(result.Skipped, func(a, b Skip) int { return cmp.Compare(a.Path, b.Path) })
	return result, nil
}

// loadAll fills in the files on every core, and returns for each the reason why it could not, or "".
func loadAll(ctx context.Context, root string, files []File, opts Options) []string {
	var (
		reasons  = make([]string, len(files))
		next     atomic.Int64
		workers  sync.WaitGroup
		progress sync.Mutex
		done     int
	)
	for range min(runtime.GOMAXPROCS(0), len(files)) {
		workers.Go(func() {
			var r reader
			for i := next.Add(1) - 1; i < int64(len(files)); i = next.Add(1) - 1 {
				known := ""
				if opts.Known != nil {
					known = opts.Known(files[i].Path)
				}
				reasons[i] = r.load(ctx, root, &files[i], known)
				if opts.Progress != nil {
					progress.Lock()
					done++
					opts.Progress(done, len(files))
					progress.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return reasons
}

// load still recognises unchanged files once time is up, so that repeated scans of a huge project add up.
func (r *reader) load(ctx context.Context, root string, file *File, known string) (skipReason string) {
	path := root + "/" + file.Path
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return SkipUnreadable
	}
	if stat.Size > MaxFileSize {
		return SkipTooLarge
	}
	file.Stamp = stamp(&stat, time.Now())
	if file.Stamp == known && known != tooRecent {
		*file = File{Path: file.Path, Stamp: known, Unchanged: true}
		return ""
	}
	if ctx.Err() != nil {
		return CapTime
	}
	r.raw = slices.Grow(r.raw[:0], int(stat.Size))[:stat.Size]
	if err := readInto(r.raw, path); err != nil {
		return SkipUnreadable
	}
	if !r.parse(file, r.raw) {
		return SkipBinary
	}
	return ""
}

// readInto neither follows a link nor waits on a pipe that took the file's place since the walk.
func readInto(buffer []byte, path string) error {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	_, err = io.ReadFull(file, buffer)
	return err
}

// tooRecent stamps a file so new that another write could fall in the same tick of the file system's clock.
const tooRecent = format + " too recent"

// stamp uses the change time, which unlike the modification time cannot be set back.
func stamp(stat *unix.Stat_t, now time.Time) string {
	changed, tick := time.Unix(stat.Ctim.Unix()), 20*time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if now.Sub(changed).Abs() < tick {
		return tooRecent
	}
	return fmt.Sprintf("%s %x %x %x", format, stat.Size, stat.Mtim.Nano(), changed.UnixNano())
}
