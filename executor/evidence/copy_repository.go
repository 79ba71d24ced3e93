package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agent-intercom/internal/git"
)

// writeRepository gives a folder of a copy a repository that behaves as the user's does: it has the
// same refs, index, filters, sparse settings and operation in progress. It has no hooks, remotes or
// stash, and reads its objects from the store's backup.
func (w *work) writeRepository(ctx context.Context, from *source, folder, gitDir string) error {
	r := from.repositories[from.folders[folder]]
	if r == nil || len(r.State.Refs) == 0 {
		return fmt.Errorf("git cannot read the repository of %s", filepath.Join(w.Checkout.Root, folder))
	}
	isTop := folder == "."
	config := from.config
	if config == nil || !isTop {
		read, err := Project{Root: r.GitDir, GitDir: r.GitDir}.settings(ctx)
		if err != nil && isTop {
			return err
		}
		config = &read // A submodule that has gone since has the default settings.
	}
	files := snapshot{}
	for _, dir := range []string{"hooks", "info", "objects", "objects/info", "objects/pack", "refs", "refs/heads", "refs/tags"} {
		files[dir] = entry{Flags: present, Mode: os.ModeDir | 0o755}
	}
	onBranch := isTop && from.at != nil
	for name, e := range r.State.Files {
		local, isOwn := below(r.GitDir, filepath.Join(r.CommonDir, name))
		isWorkState := isOperationState(local) || local == "index" || strings.HasPrefix(local, "sharedindex.")
		switch {
		case !e.restorable():
		case isOwn && (isWorkState && !onBranch || local == "info/sparse-checkout" || strings.HasPrefix(local, "git-crypt/")):
			files[local] = e
		case name == "shallow" || name == "info/exclude" || name == "info/attributes" || strings.HasPrefix(name, "rr-cache/"):
			files[name] = e
		}
	}
	if err := w.store.write(ctx, gitDir, "", nil, files); err != nil {
		return err
	}
	head, refs := r.State.Refs["HEAD"], map[string]string{}
	for name, value := range r.State.Refs {
		if name != "HEAD" && !strings.HasPrefix(value, symbolic) {
			refs[name] = value
		}
	}
	if onBranch {
		head, refs["refs/heads/"+from.at.branch] = symbolic+"refs/heads/"+from.at.branch, from.at.commit
	}
	var packed strings.Builder
	for _, name := range sortedKeys(refs) {
		fmt.Fprintln(&packed, refs[name], name)
	}
	for name, text := range map[string]string{
		"HEAD": head + "\n", "packed-refs": packed.String(), "config": config.forCopy(), "objects/info/alternates": w.alternates(r),
	} {
		if err := os.WriteFile(filepath.Join(gitDir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	if !onBranch {
		return nil
	}
	if from.at.objects != "" {
		// The commit may build on the worker's own, which only its copy has.
		for _, dir := range []string{from.at.objects, filepath.Join(w.copyGitDir(), "objects")} {
			if err := linkObjects(dir, filepath.Join(gitDir, "objects")); err != nil {
				return err
			}
		}
	}
	_, err := git.Private(gitDir).Run(ctx, "read-tree", from.at.commit)
	return err
}

// alternates names the backup of a repository's objects, and the places from which that repository borrows in its turn.
func (w *work) alternates(r *repository) string {
	dirs := []string{filepath.Join(string(w.store.backupOf(r.CommonDir)), "objects")}
	own, _ := os.ReadFile(filepath.Join(r.CommonDir, "objects/info/alternates")) // Few repositories have one.
	for line := range strings.Lines(string(own)) {
		if dir := strings.TrimSpace(line); dir != "" && dir[0] != '#' {
			dirs = append(dirs, absolute(filepath.Join(r.CommonDir, "objects"), dir))
		}
	}
	return strings.Join(dirs, "\n") + "\n"
}

// linkObjects gives one folder of objects those of another.
func linkObjects(from, to string) error {
	return copyTree(from, to, func(from, to string) error {
		if filepath.Base(filepath.Dir(from)) == "info" {
			return nil
		}
		return linkOrCopy(from, to)
	})
}

// forCopy gives the text of a config file with those settings that decide how git treats files.
// It leaves out whatever names a server, holds a credential or runs a hook.
func (s settings) forCopy() string {
	var text strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	set := func(key, value string) {
		section, rest, _ := strings.Cut(key, ".")
		name := rest[strings.LastIndexByte(rest, '.')+1:]
		if subsection, has := strings.CutSuffix(rest, "."+name); has {
			section += ` "` + escape(subsection) + `"`
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, name, escape(value))
	}
	for _, key := range sortedKeys(s.values) {
		if isCopiedSetting(key) {
			set(key, s.values[key])
		}
		if strings.HasPrefix(key, "submodule.") && path.Ext(key) == ".url" {
			set(strings.TrimSuffix(key, ".url")+".active", "true")
		}
	}
	set("core.repositoryformatversion", "1")
	set("extensions.objectformat", cmp.Or(s.values["extensions.objectformat"], "sha1"))
	set("core.bare", "false")
	set("core.logallrefupdates", "true")
	// The files of a copy have new inodes but their old times, so the user's index still vouches for them.
	set("core.checkstat", "minimal")
	set("core.trustctime", "false")
	set("gc.auto", "0")
	return text.String()
}

func isCopiedSetting(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	switch section {
	case "filter", "diff", "merge", "index", "sparse", "rerere", "rebase", "apply", "status", "transcrypt":
		return true
	}
	switch key {
	case "user.name", "user.email", "core.autocrlf", "core.eol", "core.safecrlf", "core.filemode", "core.symlinks", "core.ignorecase",
		"core.precomposeunicode", "core.sparsecheckout", "core.sparsecheckoutcone", "core.attributesfile", "core.whitespace",
		"core.excludesfile", "core.quotepath", "core.commentchar", "lfs.repositoryformatversion":
		return true
	}
	return false
}

// upgradeCopy lets a copy that the first release made read its objects from the backup, and borrow
// the folders that it lacks. A sandbox now shows it in place of the checkout, from which it used to read.
func (w *work) upgradeCopy(ctx context.Context) error {
	if w.Version > 0 || !w.isolated() {
		return nil
	}
	return w.withScratch(func(scratch string) error {
		now, err := w.presentCheckout(ctx, scratch)
		if err != nil {
			return err
		}
		w.Version, w.dirty = version, true
		w.repositories, w.Copy.Borrowed = now.repositories, pathSet{}
		for name := range now.borrowed() {
			if !w.last[name].exists() || w.Copy.Freed {
				w.Copy.Borrowed[name] = true
			}
		}
		r := w.repositories[w.Checkout.CommonDir]
		if r == nil {
			return nil
		}
		gitDir := w.Tree.GitDir
		if w.Copy.Freed {
			gitDir = w.Tree.Root + parkedSuffix
		}
		root, err := openRoot(gitDir)
		if err != nil {
			return err
		}
		return errors.Join(root.WriteFile("objects/info/alternates", []byte(w.alternates(r)), 0o644), root.Close())
	})
}
