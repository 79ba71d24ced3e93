package scan

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// builtIn names the folders that hold dependencies or output in any project.
var builtIn = []string{"node_modules", "target", "venv", ".venv", "dist", "build", "__pycache__", ".mypy_cache", ".pytest_cache"}

// CheckPattern reports whether pattern can exclude paths. As in .gitignore, a pattern with no inner slash matches
// a name at any depth, a trailing slash matches only folders, ** crosses folders, and a leading ! takes back
// what earlier patterns excluded, or a folder such as build that is skipped by default.
func CheckPattern(pattern string) error {
	glob := strings.TrimPrefix(pattern, "!")
	if strings.Trim(glob, "./ ") == "" || !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("exclude pattern %q is not a glob; write one like vendor/, *.gen.go or docs/**/old.md", pattern)
	}
	return nil
}

// excluded lets the last pattern that matches decide, and reports whether there was one.
func excluded(patterns []string, name string, isDir bool) (isExcluded, isMatched bool) {
	for _, pattern := range slices.Backward(patterns) {
		pattern, includes := strings.CutPrefix(strings.TrimSpace(pattern), "!")
		pattern, dirOnly := strings.CutSuffix(pattern, "/")
		subject := name
		if !strings.Contains(pattern, "/") {
			subject = path.Base(name)
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if (isDir || !dirOnly) && doublestar.MatchUnvalidated(pattern, subject) {
			return !includes, true
		}
	}
	return false, false
}

// folder is one that the walk has yet to read.
type folder struct {
	path    string // "" for the root, else ending with a slash
	ignored ignoreSet
}

// walk lists the files worth reading, breadth first so that a cap keeps the shallowest. It returns what it has
// along with any error.
func walk(ctx context.Context, root string, opts Options, result *Result) ([]File, error) {
	for _, pattern := range opts.Exclude {
		if err := CheckPattern(pattern); err != nil {
			return nil, err
		}
	}
	git := ignorer{root: root, tempDir: opts.TempDir}
	if !slices.ContainsFunc(opts.Exclude, func(pattern string) bool { return strings.Contains(pattern, "!") }) {
		git.skipped = builtIn
	}
	defer git.close()
	var files []File
	for queue := []folder{{}}; len(queue) > 0; queue = queue[1:] {
		if err := ctx.Err(); err != nil {
			return files, err
		}
		dir := queue[0]
		entries, err := os.ReadDir(filepath.Join(root, dir.path))
		if err != nil && dir.path == "" {
			return nil, err
		}
		if err != nil {
			result.Skipped = append(result.Skipped, Skip{dir.path, SkipUnreadable})
			continue
		}
		if dir.ignored, err = git.enter(ctx, dir, entries); err != nil {
			return files, err
		}
		for _, entry := range entries {
			name := dir.path + entry.Name()
			if entry.IsDir() {
				name += "/"
			}
			switch reason := skipReason(name, entry, dir.ignored, opts.Exclude); {
			case entry.Name() == ".git":
			case reason != "":
				result.Skipped = append(result.Skipped, Skip{name, reason})
			case entry.IsDir():
				queue = append(queue, folder{name, dir.ignored})
			case result.Seen >= cmp.Or(opts.MaxFiles, DefaultMaxFiles):
				result.CapsHit = append(result.CapsHit, CapFiles)
				return files, nil
			default:
				result.Seen++
				if file := identify(name); file.Role != "" {
					files = append(files, file)
				}
			}
		}
	}
	return files, nil
}

func skipReason(name string, entry fs.DirEntry, ignored ignoreSet, exclude []string) string {
	isExcluded, isMatched := excluded(exclude, strings.TrimSuffix(name, "/"), entry.IsDir())
	switch {
	case isExcluded:
		return SkipExcluded
	case !isMatched && entry.IsDir() && slices.Contains(builtIn, entry.Name()):
		return SkipBuiltIn
	case ignored[name]:
		return SkipIgnored
	case entry.Type()&fs.ModeSymlink != 0:
		return SkipSymlink
	case !entry.IsDir() && !entry.Type().IsRegular():
		return SkipSpecial
	}
	return ""
}
