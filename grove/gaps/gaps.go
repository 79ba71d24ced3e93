// Package gaps finds what a judge needs to tell whether a project's documents, code and tests agree: for each sentence
// of the documents the nearest tests, and the modules that the documents seem to leave out. It only compares words,
// so it decides nothing itself.
package gaps

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"agent-intercom/grove/scan"
)

// The kinds of finding. Only a verdict makes a finding DeclaredUnseen.
const (
	DeclaredUntested   = "declared_untested"
	DeclaredUnseen     = "declared_unseen"
	ActualUndocumented = "actual_undocumented"
	MapUntested        = "map_untested"
)

// UndocumentedCap is the most modules that wait for a verdict at one time.
const UndocumentedCap = 25

// WholeFile is the index of the item that stands for a module or a test file.
const WholeFile = -1

// Place is an item of one of the files that were given to Index.
type Place struct {
	File int
	Item int // the index in that file's Items, or WholeFile
}

// Finding is a sentence, a module or a block of a map that may be a gap.
type Finding struct {
	Place
	Key      string // 12 hex digits from the kind, path and words, so it survives moved lines; repeats end in #2, #3
	Repeated bool   // its file has the same words more than once
	Kind     string
	Subject  string // the quoted text and where it stands, or the module's path
	Rank     int    // lower for a likelier gap
	Evidence Evidence
}

// Evidence says where a finding comes from. Fields that do not apply to its kind are left out.
type Evidence struct {
	SourcePath    string   `json:"source_path,omitempty"`
	SourceLine    int      `json:"source_line,omitempty"`
	Class         string   `json:"class,omitempty"`
	ClassReason   string   `json:"class_reason,omitempty"`
	UntestedNames []string `json:"untested_names,omitempty"` // its options and identifiers that the code has and no test does
	Paths         []string `json:"paths,omitempty"`
	Heading       string   `json:"heading,omitempty"`
	Labels        []string `json:"labels,omitempty"`
	Text          string   `json:"text,omitempty"`

	NearestTest   *Nearest `json:"nearest_test,omitempty"` // nil if no test shares a word
	NearestSymbol *Nearest `json:"nearest_symbol,omitempty"`
}

// Nearest is the test or symbol that comes closest to a sentence.
type Nearest struct {
	Name string `json:"name"`
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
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

// Findings returns the sentences, the modules and the blocks of maps, each kind with the likeliest gaps first.
// A module whose key isJudged does not count against the cap.
func (p *Project) Findings(isJudged func(key string) bool) ([]Finding, Notes) {
	notes := Notes{
		UndocumentedCap:    UndocumentedCap,
		DeclaredSkipped:    p.skipped,
		DeclaredSkippedWhy: "changelogs, and what is said of samples and tools, promise nothing of the project as it is",
	}
	findings, waiting := p.keyed(p.sentenceFindings()), 0
	for _, module := range p.keyed(p.moduleFindings()) {
		notes.UndocumentedCandidates++
		switch {
		case isJudged(module.Key):
			findings = append(findings, module)
		case waiting < UndocumentedCap:
			findings = append(findings, module)
			waiting++
		default:
			notes.OmittedKeys = append(notes.OmittedKeys, module.Key)
		}
	}
	notes.UndocumentedOmitted = len(notes.OmittedKeys)
	return append(findings, p.keyed(p.mapFindings())...), notes
}

// keyed gives keys to findings that are in the order of their files, and then sorts them by rank.
func (p *Project) keyed(findings []Finding) []Finding {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }
	repeats := make(map[string][]int, len(findings))
	var subject []byte // the kind, the path and the words, with a NUL between them
	for i := range findings {
		f := &findings[i]
		subject = append(subject[:0], f.Kind+"\x00"+p.files[f.File].Path...)
		if f.Item != WholeFile {
			for word := range strings.FieldsFuncSeq(strings.ToLower(p.item(f.Place).Name), isSeparator) {
				subject = append(append(subject, 0), word...)
			}
		}
		sum := sha256.Sum256(subject)
		key := hex.EncodeToString(sum[:6])
		f.Key = key
		if earlier := repeats[key]; len(earlier) > 0 {
			f.Key = fmt.Sprintf("%s#%d", key, len(earlier)+1)
			f.Repeated, findings[earlier[0]].Repeated = true, true
		}
		repeats[key] = append(repeats[key], i)
	}
	// A finding is large, so sorting pointers is several times faster.
	order := make([]*Finding, len(findings))
	for i := range findings {
		order[i] = &findings[i]
	}
	slices.SortStableFunc(order, func(a, b *Finding) int { return a.Rank - b.Rank })
	sorted := make([]Finding, len(findings), len(findings)+UndocumentedCap)
	for i, f := range order {
		sorted[i] = *f
	}
	return sorted
}

func (p *Project) mapFindings() (findings []Finding) {
	for _, f := range p.order {
		file := p.files[f]
		for i := range file.Items {
			if item := &file.Items[i]; slices.Contains(item.Labels, scan.LabelUntested) {
				findings = append(findings, Finding{
					Kind: MapUntested, Place: Place{f, i}, Subject: p.quote(Place{f, i}),
					Evidence: Evidence{SourcePath: file.Path, SourceLine: item.Line, Heading: item.Parent, Labels: item.Labels, Text: item.Name},
				})
			}
		}
	}
	return findings
}

func (p *Project) quote(at Place) string {
	return `"` + shorten(p.item(at).Name, 160) + `" (` + p.location(at) + ")"
}

// location gives a place as path:line.
func (p *Project) location(at Place) string {
	if at.Item == WholeFile {
		return p.files[at.File].Path
	}
	return fmt.Sprintf("%s:%d", p.files[at.File].Path, p.item(at).Line)
}

// shorten cuts text to limit characters, and marks the cut.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
