package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/executor/evidence"
	"agent-intercom/internal/host/hosts"
)

// maxMasks keeps the mounts within what bubblewrap takes, and sets up in reasonable time.
const maxMasks = 1000

type findings struct {
	secrets, guarded []string
	candidates       map[string][]string // by the checkout that may track them; "" for none
	guardedNames     []string
	skip             func(name string) bool
}

// scan finds the secrets and guarded paths below the roots. Paths within opened are no secrets, and folders that skip names are not entered.
func scan(roots, opened []string, skip func(name string) bool) (findings, error) {
	f := findings{candidates: map[string][]string{}, guardedNames: hosts.Guarded(), skip: skip}
	for _, root := range sortedSet(roots) {
		f.walk(root, "")
	}
	for checkout, paths := range f.candidates {
		f.secrets = append(f.secrets, untracked(checkout, paths)...)
	}
	f.secrets = sortedSet(slices.DeleteFunc(f.secrets, func(path string) bool { return withinAny(path, opened) || withinAny(resolve(path), opened) }))
	if len(f.secrets) > maxMasks {
		return f, fmt.Errorf("the project has %d untracked .env and key files, such as %s, and at most %d can be hidden: move their folder, or open it with `agent-intercom grant read FOLDER`",
			len(f.secrets), f.secrets[len(f.secrets)/2], maxMasks)
	}
	return f, nil
}

// isPublishedCode is true of the folders that hold other people's packages, with test keys of their own.
func isPublishedCode(name string) bool { return name == "node_modules" || name == "site-packages" }

func (f *findings) walk(dir, checkout string) {
	entries, _ := os.ReadDir(dir) // What we cannot list, the worker cannot list either.
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == ".git" }) {
		checkout = dir
	}
	for _, entry := range entries {
		name := entry.Name()
		if slices.Contains(f.guardedNames, name) {
			f.guarded = append(f.guarded, filepath.Join(dir, name))
		}
		switch {
		case name == ".git" && entry.IsDir():
			f.guarded = append(f.guarded, guardedInGitDir(filepath.Join(dir, name))...)
		case name == ".git":
			f.guarded = append(f.guarded, filepath.Join(dir, name))
		case entry.IsDir() && f.skip(name):
		case entry.IsDir():
			f.walk(filepath.Join(dir, name), checkout)
		case isSecret(dir, name):
			f.candidates[checkout] = append(f.candidates[checkout], filepath.Join(dir, name))
		}
	}
}

func isSecret(dir, name string) bool {
	lower := strings.ToLower(name)
	byName := false
	switch filepath.Ext(lower) {
	case ".example", ".sample", ".template", ".dist", ".pub":
		return false
	case ".pem": // Most are public certificates, which TLS needs.
	case ".env", ".envrc", ".key", ".p8", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".netrc":
		byName = true
	default:
		if !strings.HasPrefix(lower, ".env.") && !slices.Contains([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}, lower) {
			return false
		}
		byName = true
	}
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (byName || holdsPrivateKey(path))
}

func holdsPrivateKey(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return bytes.Contains(start, []byte("PRIVATE KEY"))
}

// untracked keeps the paths whose contents git does not hold. The worker could read the others from git anyway.
func untracked(checkout string, paths []string) []string {
	if checkout == "" {
		return paths
	}
	pending := map[string][]string{} // by the file that holds the contents
	for _, path := range paths {
		pending[resolve(path)] = append(pending[resolve(path)], path)
	}
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	_ = evidence.Staged(ctx, checkout, func(_, blob, name string) { // If this fails, every path counts as untracked.
		// After `git add -N`, git holds the name but not the contents.
		const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
		if path := checkout + "/" + name; pending[path] != nil && (blob != emptyBlob || isEmpty(path)) {
			delete(pending, path)
		}
	})
	return slices.Concat(slices.Collect(maps.Values(pending))...)
}

func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == 0
}
