// Package gaps finds where a project's documents, code and tests disagree. It compares words, so a finding is a
// place to look and never a verdict.
package gaps

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"agent-intercom/grove/scan"
)

// The kinds of finding, in the order in which Find returns them.
const (
	DeclaredUntested   = "declared_untested"
	DeclaredUnseen     = "declared_unseen"
	ActualUndocumented = "actual_undocumented"
	MapUntested        = "map_untested"
)

// UndocumentedCap is the most findings of kind ActualUndocumented that Find returns.
const UndocumentedCap = 25

// Finding is one disagreement.
type Finding struct {
	Key      string // 12 hex digits from the kind, path and words, so it survives moved lines; repeats end in #2, #3
	Kind     string
	Summary  string
	Evidence Evidence
	File     int // the subject's index in the files given to Find
	Item     int // its index in that file's Items, or -1 for a whole module
}

// Evidence lets a reader judge a finding. Fields that do not apply to its kind are left out.
type Evidence struct {
	SourcePath    string   `json:"source_path,omitempty"`
	SourceLine    int      `json:"source_line,omitempty"`
	Tokens        []string `json:"tokens,omitempty"` // the claim's words, weightiest first
	Class         string   `json:"class,omitempty"`
	ClassReason   string   `json:"class_reason,omitempty"`
	SeenInActual  *bool    `json:"seen_in_actual,omitempty"` // set for DeclaredUntested
	ActualTokens  []string `json:"actual_tokens,omitempty"`  // those of Tokens that the nearest module has
	UntestedNames []string `json:"untested_names,omitempty"` // its options and identifiers that the code has and no test does
	Paths         []string `json:"paths,omitempty"`
	Heading       string   `json:"heading,omitempty"`
	Labels        []string `json:"labels,omitempty"`
	Text          string   `json:"text,omitempty"`

	NearestTest   *Nearest `json:"nearest_test,omitempty"` // nil if no test shares a word
	NearestSymbol *Nearest `json:"nearest_symbol,omitempty"`
}

// Nearest is the test or symbol that comes closest to a claim.
type Nearest struct {
	Name   string   `json:"name"`
	Path   string   `json:"path"`
	Line   int      `json:"line,omitempty"`
	Shared []string `json:"shared"` // the claim's words that it has
}

// Notes count what produced no finding.
type Notes struct {
	UndocumentedCandidates int            `json:"actual_undocumented_candidates"`
	UndocumentedCap        int            `json:"actual_undocumented_cap"`
	UndocumentedOmitted    int            `json:"actual_undocumented_omitted"`
	OmittedKeys            []string       `json:"-"`                // of the findings past the cap, which still stand
	DeclaredSkipped        map[string]int `json:"declared_skipped"` // sentences by class
	DeclaredSkippedWhy     string         `json:"declared_skipped_why"`
}

// Find compares the files of one project, its maps included. None may be Unchanged: load those from the cache.
// It does not change them. Claims are listed behaviours before limits, then likeliest first; modules shallowest first.
func Find(files []scan.File) ([]Finding, Notes) {
	notes := Notes{
		UndocumentedCap:    UndocumentedCap,
		DeclaredSkipped:    map[string]int{scan.ClassSetup: 0, scan.ClassProse: 0},
		DeclaredSkippedWhy: "setup and prose sentences promise no behaviour",
	}
	p := newProject(files, &notes)
	claims := p.declared()
	modules := p.undocumented()
	assignKeys(modules, files)
	shown := min(len(modules), UndocumentedCap)
	notes.UndocumentedCandidates, notes.UndocumentedOmitted = len(modules), len(modules)-shown
	for _, f := range modules[shown:] {
		notes.OmittedKeys = append(notes.OmittedKeys, f.Key)
	}
	findings := slices.Concat(claims, modules[:shown], p.markedUntested())
	assignKeys(findings, files)
	return findings, notes
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }

func assignKeys(findings []Finding, files []scan.File) {
	repeats := map[string]int{}
	for i := range findings {
		f := &findings[i]
		subject := []string{f.Kind, files[f.File].Path}
		if f.Item >= 0 {
			subject = append(subject, strings.FieldsFunc(strings.ToLower(files[f.File].Items[f.Item].Name), isSeparator)...)
		}
		sum := sha256.Sum256([]byte(strings.Join(subject, "\x00")))
		key := fmt.Sprintf("%x", sum[:6])
		f.Key = key
		if repeats[key]++; repeats[key] > 1 {
			f.Key = fmt.Sprintf("%s#%d", key, repeats[key])
		}
	}
}
