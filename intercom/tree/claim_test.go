package tree

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestWhatAClaimCovers(t *testing.T) {
	for _, c := range []struct{ claim, covered, free string }{
		{"src", "src/a.go src/new/b.go link/a.go", "src2/a.go a.go"},
		{"link/a.go", "src/a.go", "src/a.go2"},
		{" ./fresh/ ", "fresh/a/b", "fresher"},
		{"src/*.go", "src/a.go src/.b.go", "src/x/a.go src/a.gox"},
		{"**/*.{md,txt}", "a.md src/x/b.txt module/a.md", "a.go .trees/w/a.md"},
		{".", "a module/a", ".trees/w/a"},
		{"v[0-9]/?.go", "v1/é.go", "va/a.go v1/ab.go"},
		{"app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"},
		{"new/[slug]/page.tsx", "new/[slug]/page.tsx", "new/[id]/page.tsx"},
	} {
		w := newWorld(t)
		w.write("src/a.go", "")
		w.write("app/[id]/page.tsx", "")
		w.write(".trees/w/.git", "gitdir: "+w.file(".git/worktrees/w\n"))
		w.write("module/.git", "gitdir: ../.git/modules/module\n")
		w.check(os.Symlink("src", w.file("link")))
		a, b := w.join("a"), w.join("b")
		w.expect(c.claim, a.claim(c.claim), "")
		for name := range strings.FieldsSeq(c.covered) {
			w.expect(c.claim+" and an edit of "+name, b.edit(name), "claim of a")
			w.expect(c.claim+" and a claim of "+name, b.claim(name), "claim of a")
			w.expect(c.claim+" and its holder's edit of "+name, a.edit(name), "")
		}
		for name := range strings.FieldsSeq(c.free) {
			w.expect(c.claim+" and an edit of "+name, b.edit(name), "")
			w.expect(c.claim+" and a claim of "+name, b.claim(name), "")
		}
	}
}

func TestWhichClaimsOverlap(t *testing.T) {
	for pair, want := range map[string]string{
		"src/**/*.go **/*_test.go": "claim of a",
		"a*.go *b.go":              "claim of a",
		"**/*.md newfolder":        "claim of a",
		"docs/ docs/*.md":          "claim of a",
		"**/*.go **/*.md":          "",
		"a*.go b*.go":              "",
		"*.go src/*.go":            "",
		"**/*.md new.go":           "",
	} {
		patterns := strings.Fields(pair)
		for range 2 {
			w := newWorld(t)
			w.expect(pair, w.join("a").claim(patterns[0]), "")
			w.expect(pair, w.join("b").claim(patterns[1]), want)
			slices.Reverse(patterns)
		}
	}
}

// Over a small alphabet every path can be tried, with a glob library as the judge.
func TestOverlapMeansThatSomePathMatchesBoth(t *testing.T) {
	names := []string{"a", "b", "aa", "ab", "ba", "bb", "aab", "aba", "bab", "bba"}
	var paths []string
	for level := []string{""}; len(paths) < 1000; {
		var deeper []string
		for _, parent := range level {
			for _, name := range names {
				deeper = append(deeper, parent+"/"+name)
			}
		}
		paths, level = append(paths, deeper...), deeper
	}
	random := rand.New(rand.NewPCG(1, 6))
	parts := []string{"a", "b", "*", "?", "a*", "*b", "b?", "*a", "**"}
	glob := func() string { return "/" + parts[random.IntN(len(parts))] + "/" + parts[random.IntN(len(parts)-1)] }
	for range 300 {
		a, b := glob(), glob()
		want := slices.ContainsFunc(paths, func(path string) bool {
			matches := doublestar.MatchUnvalidated(a, path)
			if got := globsOverlap(globSegments(a), literalSegments(path)); got != matches {
				t.Fatalf("%s on %s gave %v", a, path, got)
			}
			return matches && doublestar.MatchUnvalidated(b, path)
		})
		if got := globsOverlap(globSegments(a), globSegments(b)); got != want {
			t.Fatalf("%s and %s gave %v", a, b, got)
		}
	}
}

func (w *world) claimed() (patterns []string) {
	claims, err := w.Claims()
	w.check(err)
	for _, claim := range claims {
		patterns = append(patterns, RelativeTo(w.project)(claim.Pattern))
	}
	return patterns
}

func TestOfSimultaneousClaimsOneWinsWhole(t *testing.T) {
	w := newWorld(t)
	var racing sync.WaitGroup
	for i := range 8 {
		p := w.join(fmt.Sprint("p", i))
		racing.Go(func() { p.claim(fmt.Sprint("own", i), "shared") })
	}
	racing.Wait()
	w.expect("claims", len(w.claimed()), 2)
}

func TestHowAClaimEnds(t *testing.T) {
	w := newWorld(t)
	a, b := w.join("a"), w.join("b")
	a.claim("src/a.go", "src/b.go", "docs/", "x.go")
	b.claim("src/c.go")
	_, err := a.Release(w.project, []string{"src", "docs/one.md"})
	w.check(err)
	w.expect("after a release", w.claimed(), "[docs x.go src/c.go]")
	_, err = w.Break(w.project, []string{"docs/one.md"}, func(Identity) bool { return true })
	w.check(err)
	w.expect("after a break", w.claimed(), "[x.go src/c.go]")

	w.ahead += ClaimIdle / 2
	a.read("anything")
	w.ahead += ClaimIdle / 2
	w.expect("after an hour in which one was idle", w.claimed(), "[x.go]")
	b.read("anything")
	w.expect("once that one is back", w.claimed(), "[x.go]")

	w.check(a.alive.Close())
	w.expect("an edit after the session's end", b.edit("x.go"), "")
	w.join("a")
	w.expect("once its address is in use again", w.claimed(), "[]")
}

func TestAnotherScopeIsStoppedButLearnsNothing(t *testing.T) {
	w := newWorld(t)
	a, b := w.join("a"), w.join("b")
	w.check(a.Identify(Identity{ID: "a", Scope: "other"}))
	w.check(a.Claim(w.project, []string{"f"}, "secret plan"))
	a.edit("g")
	w.expect("an edit", b.edit("f"), "claim of ")
	w.expect("an edit", b.edit("g"), "change by ")
	w.expect("a claim", b.Claim(w.project, []string{"f"}, ""), w.file("f")+" is claimed by a session in another scope")
}

func TestBadClaimsAreRefused(t *testing.T) {
	w := newWorld(t)
	a := w.join("a")
	for path, want := range map[string]string{
		" ":                          "1 to 1024 bytes",
		"/":                          "every project",
		"~/**/*.go":                  "every project",
		"a.go, b.go":                 "one plain path",
		"src,docs":                   "one plain path",
		"*.go *.md":                  "one plain path",
		"a.go:10-20":                 "one plain path",
		"file:///a.go":               "one plain path",
		"!a.go":                      "one plain path",
		"$PWD/a.go":                  "one plain path",
		`"a.go"`:                     "one plain path",
		`src\a.go`:                   "one plain path",
		"a\nb":                       "control character",
		"*/../x":                     "after a wildcard",
		strings.Repeat("{a,b}", 200): "more than 256",
	} {
		if got := a.claim("fine", path); !strings.Contains(got, want) {
			t.Errorf("%.40q gave %q, want %q", path, got, want)
		}
	}
	w.expect("claims", w.claimed(), "[]")
	w.write("v1.2 notes, old/a.md", "")
	w.expect("such a name that exists", a.claim("v1.2 notes, old/new.md", "new notes.md", "$id.tsx"), "")
}
