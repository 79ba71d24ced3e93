package evidence

import (
	"context"
	"strings"
)

// Config is what a sandbox needs to know of a repository's configuration. Its paths are absolute and may not exist.
type Config struct {
	Runnables     []string // the folder of core.hooksPath, and included files
	GlobalIgnore  string
	NamesWorkTree bool // the git directory points back at its working tree, as a submodule's does
}

// Config reads the project's git configuration, the user's global one included.
func (p Project) Config(ctx context.Context) (Config, error) {
	s, err := p.settings(ctx)
	return Config{s.runnables(p.Root), s.globalIgnore(p.Root), s.values["core.worktree"] != ""}, err
}

// Staged calls each for every entry in the index of the checkout at root.
func Staged(ctx context.Context, root string, each func(mode, blob, name string)) error {
	return userGit(root).each(ctx, 0, func(entry string) {
		info, name, _ := strings.Cut(entry, "\t")
		mode, info, _ := strings.Cut(info, " ")
		blob, _, _ := strings.Cut(info, " ")
		each(mode, blob, name)
	}, "ls-files", "--stage", "-z")
}
