package grove

import (
	"context"
	"os"
	"path/filepath"

	"agent-intercom/grove/scan"
	"agent-intercom/internal/sqlite"
)

// Current stands in place of a project for the one that holds the current folder.
// Except for notes, which may belong to no project, so does an empty name.
const Current = "."

// projectHolding returns the project that a folder lies in.
func projectHolding(ctx context.Context, db sqlite.Querier, folder string) (Project, error) {
	folder, err := absolute(folder)
	if err != nil {
		return Project{}, err
	}
	for _, dir := range enclosingFolders(resolved(folder)) {
		found, err := projectsAt(ctx, db, dir)
		switch {
		case err != nil:
			return Project{}, err
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1: // Earlier releases allowed that.
			return Project{}, fail(Invalid, "%s is the root of both %q and %q; name one", dir, found[0].Name, found[1].Name)
		}
	}
	return Project{}, failWith(CreateProject, NotFound, "no project holds %.500s", folder)
}

// enclosingFolders returns folder and those above it, nearest first. In a linked work tree, each is followed
// by its counterpart in the main work tree.
func enclosingFolders(folder string) []string {
	folders := upwards(folder)
	for i, top := range folders {
		main := scan.MainWorkTree(top)
		if main == "" {
			continue
		}
		var paired []string
		for _, dir := range folders[:i+1] {
			paired = append(paired, dir, filepath.Join(main, dir[len(top):]))
		}
		return append(append(paired, upwards(main)[1:]...), folders[i+1:]...)
	}
	return folders
}

func upwards(folder string) []string {
	folders := []string{folder}
	for folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}

// projectsAt returns the projects whose root is dir, by whatever path.
func projectsAt(ctx context.Context, db sqlite.Querier, dir string) (found []Project, err error) {
	all, err := sqlite.All(ctx, db, (*Project).fields, "SELECT "+projectColumns+" FROM projects ORDER BY id")
	for _, p := range all {
		if isSameFolder(p.RootPath, dir) {
			found = append(found, p)
		}
	}
	return found, err
}

func isSameFolder(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
