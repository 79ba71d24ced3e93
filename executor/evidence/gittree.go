package evidence

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agent-intercom/internal/git"
)

// The modes that git gives to the entries of a tree.
const (
	regularMode    = "100644"
	executableMode = "100755"
	symlinkMode    = "120000"
	gitlinkMode    = "160000" // a submodule's commit
)

// treeEntry is a file as the user's repository stores it. The zero value stands for none.
type treeEntry struct{ mode, id string }

// gitTree holds files of the user's repository, by path.
type gitTree map[string]treeEntry

func newTreeEntry(mode, id string) treeEntry {
	if strings.Trim(mode, "0") == "" {
		return treeEntry{}
	}
	return treeEntry{mode, id}
}

func (e treeEntry) isRegular() bool { return e.mode == regularMode || e.mode == executableMode }

func (e treeEntry) fileMode() fs.FileMode {
	switch e.mode {
	case symlinkMode:
		return fs.ModeSymlink
	case executableMode:
		return 0o755
	}
	return 0o644
}

func gitModeOf(e entry) string {
	switch {
	case e.Mode == fs.ModeSymlink:
		return symlinkMode
	case e.Mode&0o100 != 0:
		return executableMode
	}
	return regularMode
}

// privateObjects runs the user's git so that the objects it writes go to a new folder, and no hook runs.
// It reads the project's objects, and those of the other folders.
func (p Project) privateObjects(dir string, others ...string) (git.Runner, error) {
	g := p.git().WithEnv("GIT_OBJECT_DIRECTORY="+dir).With("-c", "core.hooksPath="+os.DevNull, "-c", "core.safecrlf=false")
	if err := os.MkdirAll(filepath.Join(dir, "info"), 0o700); err != nil {
		return g, err
	}
	alternates := []string{filepath.Join(p.CommonDir, "objects")}
	for _, other := range others {
		if exists(other) {
			alternates = append(alternates, other)
		}
	}
	return g, os.WriteFile(filepath.Join(dir, "info", "alternates"), []byte(strings.Join(alternates, "\n")+"\n"), 0o600)
}

// listTree gives the files of a commit, or none for "".
func listTree(ctx context.Context, g git.Runner, commit string) (gitTree, error) {
	files := gitTree{}
	if commit == "" {
		return files, nil
	}
	err := g.Each(ctx, 0, func(record string) {
		info, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(info) // mode, type, id
		files[name] = treeEntry{mode: fields[0], id: fields[2]}
	}, "ls-tree", "-r", "-z", "--full-tree", commit)
	return files, err
}

type treeChange struct{ before, after treeEntry }

// diffTrees compares two commits. Either may be "", which has no files.
func diffTrees(ctx context.Context, g git.Runner, from, to string) (map[string]treeChange, error) {
	changes := map[string]treeChange{}
	if from == to {
		return changes, nil
	}
	commits := []string{from, to}
	for i, commit := range commits {
		if commit != "" {
			continue
		}
		var err error
		if commits[i], err = g.Run(ctx, "hash-object", "-t", "tree", os.DevNull); err != nil {
			return nil, err
		}
	}
	var fields []string // two modes, two ids, and a status
	err := g.Each(ctx, 0, func(record string) {
		if fields == nil {
			fields = strings.Fields(strings.TrimPrefix(record, ":"))
			return
		}
		changes[record] = treeChange{newTreeEntry(fields[0], fields[2]), newTreeEntry(fields[1], fields[3])}
		fields = nil
	}, "diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none", commits[0], commits[1])
	return changes, err
}

// differingFrom names the paths in which a working tree may differ from a commit, untracked files
// included, and gives each as the commit has it. Git compares through the user's filters.
func differingFrom(ctx context.Context, g git.Runner, commit string) (gitTree, error) {
	files := gitTree{}
	err := g.Each(ctx, 0, func(record string) {
		if name, committed, ok := parseStatus(record); ok && files[name].id == "" {
			files[name] = committed
		}
	}, "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
	if err != nil {
		return nil, err
	}
	head, _ := g.Run(ctx, "rev-parse", "--verify", "--quiet", "HEAD") // A new repository has none.
	committed, err := diffTrees(ctx, g, commit, head)
	for name, change := range committed {
		files[name] = change.before
	}
	return files, err
}

// parseStatus reads a record of git status, and gives the path with its state in HEAD.
func parseStatus(record string) (name string, committed treeEntry, ok bool) {
	switch record[0] {
	case '?':
		return record[2:], treeEntry{}, !strings.HasSuffix(record, "/")
	case '1':
		fields := strings.SplitN(record, " ", 9)
		return fields[8], newTreeEntry(fields[3], fields[6]), true
	case 'u':
		fields := strings.SplitN(record, " ", 11)
		return fields[10], newTreeEntry(fields[4], fields[8]), true
	}
	return "", treeEntry{}, false
}
