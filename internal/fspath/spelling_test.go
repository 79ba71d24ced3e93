package fspath

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"agent-intercom/internal/expect"
)

// anyCase is a disk that keeps the letter case of names and ignores it in a search, as that of macOS does.
type anyCase struct{ files fstest.MapFS }

func (d anyCase) Open(name string) (fs.File, error) {
	for path := range d.files {
		for ; path != "."; path = filepath.Dir(path) {
			if strings.EqualFold(path, name) {
				return d.files.Open(path)
			}
		}
	}
	return d.files.Open(name)
}

func TestSpelling(t *testing.T) {
	files := fstest.MapFS{"Users/Zoë/2024/myShop/file": {}}
	for typed, want := range map[string]string{
		"users/ZOË/2024/myshop": "Users/Zoë/2024/myShop",
		"Users/Zoë/2024/myShop": "Users/Zoë/2024/myShop",
		"USERS/zoë/Missing":     "Users/Zoë/Missing",
	} {
		expect.Equal(t, "spelling", spelling(anyCase{files}, typed), want)
		expect.Equal(t, "spelling", spelling(files, typed), typed)
	}
	expect.Equal(t, "spelling", spelling(fstest.MapFS{"SHOP": {}, "Shop": {}, "shop": {}}, "Shop"), "Shop")
	for _, path := range []string{"/", t.TempDir()} {
		expect.Equal(t, "spelling", Spelling(path), path)
	}
}
