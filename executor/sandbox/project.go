package sandbox

import (
	"cmp"
	"slices"

	"agent-intercom/executor/evidence"
	"agent-intercom/internal/host/hosts"
)

// Secrets returns the untracked .env and key files in the tree of a task, which the evidence must name only.
// Since it is asked before every snapshot, it leaves out build folders, as snapshots do.
func Secrets(root string) ([]string, error) {
	skip := func(name string) bool { return isPublishedCode(name) || evidence.IsBuildFolder(name) }
	found, err := scan([]string{root}, new(Plan).opened(), skip)
	return found.secrets, err
}

// survey finds the project's git data, grants, secrets and guarded paths.
func (p *Plan) survey() error {
	checkout, err := findRepository(p.Cwd)
	if err != nil {
		return err
	}
	p.repo, p.project = checkout, cmp.Or(checkout.mainCheckout(), p.Cwd)
	if p.grants, err = readGrants(p.project); err != nil {
		return err
	}
	roots, opened := []string{cmp.Or(checkout.Root, p.Cwd), p.project}, p.opened()
	if p.Copy != nil {
		p.repo = repository{}
		if gitDir := p.Copy.Root + "/.git"; isDir(gitDir) {
			p.repo = repository{evidence.Project{Root: p.Copy.Root, GitDir: gitDir, CommonDir: gitDir}, evidence.Config{GlobalIgnore: checkout.config.GlobalIgnore}}
		}
		roots = append(roots, p.Copy.Root)
		for _, path := range p.opened() {
			opened = append(opened, rebase(path, p.Copy.Project, p.Copy.Root))
		}
	}
	found, err := scan(roots, opened, isPublishedCode)
	if err != nil {
		return err
	}
	p.Secrets = found.secrets
	dir := p.Outside(p.Dir)
	guarded := slices.Concat(found.guarded, under(dir, hosts.Guarded()...), p.repo.guarded())
	writable := append(p.repo.data(), dir)
	p.Guarded = sortedSet(slices.DeleteFunc(guarded, func(path string) bool { return !withinAny(path, writable) }))
	return nil
}
