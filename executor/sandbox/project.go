package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"agent-intercom/executor/evidence"
)

func hostConfig() []string { return []string{".grok", ".claude", ".mcp.json"} }

// Secrets returns the files in the project around dir that a worker may not read: untracked .env and key files.
func Secrets(dir string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	project, _ := evidence.Locate(ctx, dir) // A repository that cannot be read counts as none.
	found, err := scan(cmp.Or(project.Root, resolve(dir)))
	return found.secrets, err
}

// survey finds the project's git data, secrets, guarded paths and build cache.
func (p *Plan) survey() error {
	p.repo = findRepository(p.Cwd)
	top := cmp.Or(p.repo.top, p.Cwd)
	origin := cmp.Or(p.repo.mainCheckout(), top)
	if p.Origin != "" {
		origin = cmp.Or(findRepository(resolve(p.Origin)).mainCheckout(), resolve(p.Origin))
	}
	// One project's worker must not be able to poison another's builds.
	p.cache = filepath.Join(cachesDir(), fmt.Sprintf("%.8x", sha256.Sum256([]byte(origin))))

	roots := []string{top, origin}
	if p.Origin != "" {
		roots = append(roots, resolve(p.Origin))
	}
	found, err := scan(roots...)
	if err != nil {
		return err
	}
	p.Secrets = found.secrets
	guarded := slices.Concat(found.guarded, under(p.Cwd, hostConfig()...), p.repo.guarded())
	writable := append(p.repo.data(), p.Cwd)
	p.Guarded = sortedSet(slices.DeleteFunc(guarded, func(path string) bool { return !withinAny(path, writable) }))
	return nil
}
