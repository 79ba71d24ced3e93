package evidence

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/git"
)

// queryTimeout bounds a question to a repository that a worker has had, and may have left with
// a pipe in place of a file.
const queryTimeout = 30 * time.Second

// Project is the working tree around a folder. Its paths are absolute and free of symlinks.
type Project struct {
	// Root is the top of the working tree, or the folder itself if git does not cover it.
	Root string
	// GitDir holds HEAD and the index; CommonDir holds objects, refs, config and hooks.
	// They differ in a linked worktree, and are empty without git.
	GitDir, CommonDir string
}

// Locate finds the project of cwd. A folder counts as one without git if the repository around
// it ignores it, or holds the whole home, as a repository of dotfiles does.
func Locate(ctx context.Context, cwd string) (Project, error) {
	if info, err := os.Stat(cwd); err != nil || !info.IsDir() || !filepath.IsAbs(cwd) {
		return Project{}, fmt.Errorf("%q is not the absolute path of an existing folder: if the project has moved, put it back", cwd)
	}
	cwd = fspath.Resolve(cwd)
	g := git.User(cwd)
	out, err := g.Run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return Project{Root: cwd}, nil
	} else if err != nil {
		return Project{}, fmt.Errorf("reading the repository of %s: %w", cwd, err)
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 3 {
		return Project{}, fmt.Errorf("cannot locate the repository of %q: that needs git 2.31 or later, and a path without line breaks", cwd)
	}
	project := Project{Root: paths[0], GitDir: paths[1], CommonDir: paths[2]}
	if project.Root == cwd {
		return project, nil
	}
	_, holdsCwd := below(project.Root, cwd)
	_, holdsHome := below(project.Root, fspath.Resolve(os.Getenv("HOME")))
	if !holdsCwd || holdsHome {
		return Project{Root: cwd}, nil
	}
	if _, err := git.User(project.Root).Run(ctx, "check-ignore", "--quiet", cwd); err == nil {
		return Project{Root: cwd}, nil
	}
	return project, nil
}

// gitDirOf is the .git folder of a working tree, or the folder to which its .git file leads.
func gitDirOf(tree string) string {
	dotGit := filepath.Join(tree, ".git")
	if info, err := os.Stat(dotGit); err != nil || !info.Mode().IsRegular() { // Reading a pipe would never end.
		return dotGit
	}
	link, err := os.ReadFile(dotGit)
	if err != nil {
		return dotGit
	}
	return fspath.Resolve(absolute(tree, strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:"))))
}

// commonDirOf is the folder that a linked worktree's git directory shares with the others, or else gitDir itself.
func commonDirOf(gitDir string) string {
	link, _ := os.ReadFile(filepath.Join(gitDir, "commondir")) // Only a linked worktree has one.
	return absolute(gitDir, strings.TrimSpace(string(link)))
}

// git names the git directory explicitly, so that nothing which a worker left in the tree can redirect it.
func (p Project) git() git.Runner {
	return git.User(p.Root).With("--git-dir=" + p.GitDir).In(p.Root)
}

// repository is the project's own, for commands that need no working tree.
func (p Project) repository() *repository {
	return &repository{GitDir: p.GitDir, CommonDir: p.CommonDir}
}

// settings is a repository's configuration, the user's global one included.
type settings struct {
	values map[string]string
	// included holds the files that include directives name.
	included []string
}

func (p Project) settings(ctx context.Context) (settings, error) {
	s := settings{values: map[string]string{}}
	if p.GitDir == "" {
		return s, nil
	}
	out, err := p.git().Run(ctx, "config", "--list", "--show-origin", "-z")
	if err != nil {
		return s, err
	}
	for fields := strings.Split(out, "\x00"); len(fields) >= 2; fields = fields[2:] {
		key, value, hasValue := strings.Cut(fields[1], "\n")
		if !hasValue {
			value = "true"
		}
		s.values[key] = value
		if strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path") {
			origin := absolute(p.Root, strings.TrimPrefix(fields[0], "file:"))
			s.included = append(s.included, absolute(filepath.Dir(origin), value))
		}
	}
	return s, nil
}

// absolute resolves a path as git's configuration does: from the home after "~/", and else from dir.
func absolute(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	} else if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// globalIgnore is the file of ignore rules that the user has for every repository.
func (s settings) globalIgnore(root string) string {
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config")
	return absolute(root, cmp.Or(s.values["core.excludesfile"], configHome+"/git/ignore"))
}

// runnables gives the hook folder, the included config files and the programs of filters, any of
// which may be in the working tree.
func (s settings) runnables(root string) []string {
	paths := slices.Clone(s.included)
	if hooks, ok := s.values["core.hookspath"]; ok {
		// Husky points git at .husky/_, whose hooks only call their namesakes one folder up.
		paths = append(paths, strings.TrimSuffix(absolute(root, hooks), "/_"))
	}
	for _, key := range sortedKeys(s.values) {
		if !isConverter(key) {
			continue
		}
		for _, word := range shellWords(s.values[key]) {
			name := absolute(root, word)
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && fspath.Within(name, root) {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// isConverter is true of a config key whose value is a command that git runs on a file's contents.
func isConverter(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	switch section + path.Ext(key) {
	case "filter.clean", "filter.smudge", "filter.process", "diff.textconv":
		return true
	}
	return false
}

// shellWords splits a command roughly, which is enough to find the files that it names.
func shellWords(command string) []string {
	return strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n\"';&|()<>=", r) })
}

// tips maps HEAD and the branches to their commits. It is empty for a repository that has none,
// or that no longer reads.
func (p Project) tips(ctx context.Context) map[string]string {
	tips := map[string]string{}
	if p.GitDir == "" {
		return tips
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_ = p.git().Each(ctx, '\n', func(line string) {
		commit, ref, _ := strings.Cut(line, " ")
		tips[ref] = commit
	}, "show-ref", "--head", "--heads")
	return tips
}

// commits lists the commits that were added between two sets of tips, oldest first.
// Those made after until are left out, unless that is zero.
func (p Project) commits(ctx context.Context, before, after map[string]string, until time.Time) []Commit {
	if len(after) == 0 || maps.Equal(before, after) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	// Others commit meanwhile, on the branches that they have checked out elsewhere.
	ours := maps.Clone(after)
	for ref, tree := range p.repository().checkedOut(ctx) {
		if fspath.Resolve(tree) != p.Root {
			delete(ours, ref)
		}
	}
	revisions := slices.Collect(maps.Values(ours))
	for _, commit := range before {
		revisions = append(revisions, "^"+commit)
	}
	args := []string{"rev-list", "--ignore-missing", "--stdin", "--reverse", "--topo-order", "--max-count=200",
		"--format=%H %<(200,trunc)%s", "--not", "--remotes"}
	if !until.IsZero() {
		args = append(args, fmt.Sprint("--min-age=", until.Unix()))
	}
	out, _ := p.git().Feed(ctx, strings.Join(revisions, "\n")+"\n", args...)
	var commits []Commit
	for line := range strings.Lines(out) {
		if hash, subject, _ := strings.Cut(line, " "); hash != "commit" {
			commits = append(commits, Commit{Hash: hash, Subject: strings.TrimSpace(subject)})
		}
	}
	return commits
}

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
	return git.User(root).Each(ctx, 0, func(entry string) {
		info, name, _ := strings.Cut(entry, "\t")
		mode, info, _ := strings.Cut(info, " ")
		blob, _, _ := strings.Cut(info, " ")
		each(mode, blob, name)
	}, "ls-files", "--stage", "-z")
}
