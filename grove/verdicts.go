package grove

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/sqlite"
)

// The verdicts. A finding is Unchecked until a judge gives it one of the others.
const (
	Unchecked      = "unchecked"
	Untested       = "untested"
	Tested         = "tested"
	NotAClaim      = "not_a_claim"
	NotImplemented = "not_implemented"
	Undocumented   = "undocumented"
	Documented     = "documented"
)

var (
	sentenceVerdicts = []string{Untested, Tested, NotAClaim, NotImplemented}
	moduleVerdicts   = []string{Undocumented, Documented, NotAClaim}
	gapVerdicts      = []string{Untested, NotImplemented, Undocumented}
	verdicts         = []string{Unchecked, Untested, Tested, NotAClaim, NotImplemented, Undocumented, Documented}
)

// isListed reports whether a finding with this verdict is a gap, or may be one.
func isListed(verdict string) bool {
	return verdict == Unchecked || slices.Contains(gapVerdicts, verdict)
}

// Verdict is what a judge says of one card.
type Verdict struct {
	ID      int64  `json:"id"`
	Verdict string `json:"verdict"`
	Why     string `json:"why,omitempty"`
	// Test names the test that covers the sentence, or for a module the text that describes it.
	Test string `json:"test,omitempty"`
}

// Judgement is what a finding keeps of its verdict.
type Judgement struct {
	Why       string `json:"why,omitempty"`
	Test      string `json:"test,omitempty"`
	Author    string `json:"author"`
	CreatedAt string `json:"created_at"`
}

// String gives the judgement as one line.
func (j Judgement) String() string {
	line := "judged by " + j.Author + " at " + j.CreatedAt
	if j.Test != "" {
		line += ", naming " + j.Test
	}
	return strings.TrimSuffix(line+": "+j.Why, ": ")
}

// basis holds the digests of what a verdict was given on.
type basis struct {
	Sentence int    `json:"sentence,omitempty"`
	Heading  int    `json:"heading,omitempty"`
	Test     int    `json:"test,omitempty"`
	File     string `json:"file,omitempty"` // set if Test is the digest of this whole file
}

func (c *comparison) basisOf(f gaps.Finding) basis {
	if f.Item == gaps.WholeFile {
		return basis{}
	}
	item := c.item(f.Place)
	return basis{Sentence: digestOf(item), Heading: scan.Digest([]byte(item.Parent))}
}

func digestOf(item *scan.Item) int {
	if item.Kind == scan.KindTest {
		return item.Digest
	}
	return scan.Digest([]byte(item.Name))
}

// judgedKeys returns the keys of the project's modules that have a verdict.
func judgedKeys(ctx context.Context, tx *sql.Tx, project int64) ([]string, error) {
	return column[string](ctx, tx, "SELECT key FROM findings WHERE project_id = ? AND verdict != 'unchecked' AND kind = ?", project, gaps.ActualUndocumented)
}

// cardByID returns the finding that a judge names.
func (j *judging) cardByID(ctx context.Context, id int64) (gaps.Finding, error) {
	key, err := one[string](ctx, j.tx, "SELECT key "+openFindings+" AND id = ?2", j.project.ID, id)
	if err != nil {
		return gaps.Finding{}, err
	}
	f, ok := j.comparison.byKey(key)
	if !ok {
		return f, fail(NotFound, "project %q has no card %d; its sentence may have changed", j.project.Name, id)
	}
	return f, j.load(f.File)
}

// record stores one verdict, in place of any earlier one.
func (j *judging) record(ctx context.Context, v Verdict) error {
	f, err := j.cardByID(ctx, v.ID)
	if err != nil {
		return err
	}
	kind, allowed := f.Kind, sentenceVerdicts
	if kind == gaps.ActualUndocumented {
		allowed = moduleVerdicts
	}
	err = errors.Join(checkChoice("the verdict on this card", v.Verdict, allowed), checkLength("why", v.Why, maxWhy), checkLength("test", v.Test, maxURL))
	if err != nil {
		return err
	}
	judgement, on := Judgement{Why: v.Why, Author: j.judge.Name, CreatedAt: now()}, j.comparison.basisOf(f)
	v.Test = strings.TrimSpace(v.Test)
	if v.Verdict == Tested && v.Test == "" {
		return fail(Invalid, "the verdict tested needs the test, as path:line")
	}
	if v.Test != "" {
		named, err := j.findNamed(v.Test, f)
		// Only where the test is the proof does a name that fits none spoil the verdict.
		if err != nil && (v.Verdict == Tested || v.Verdict == Documented) {
			return err
		}
		judgement.Test, on.Test, on.File = named.name, named.digest, named.file
	}
	if v.Verdict == NotImplemented && kind == gaps.DeclaredUntested {
		kind = gaps.DeclaredUnseen
	}
	j.judgedAModule = j.judgedAModule || kind == gaps.ActualUndocumented
	return exec(ctx, j.tx, "UPDATE findings SET kind = ?, verdict = ?, judgement = ?, basis = ?, reopened = '', given_to = NULL, given_at = '' WHERE id = ?",
		kind, v.Verdict, asJSON{judgement}, asJSON{on}, v.ID)
}

// The reasons for which a verdict is reopened.
const (
	sentenceChanged = "the sentence has changed"
	testChanged     = "what it named has changed or gone"
	testCameNear    = "a new or changed test has come near"
	textCameNear    = "a new sentence has come near"
)

// judged is a finding that has a verdict.
type judged struct {
	id           int64
	key, verdict string
	basis        basis
}

// reopenVerdicts takes back the verdicts whose grounds have changed, and counts them. c is nil if the scan found no
// change. A file that a verdict names may have changed all the same, since scans do not read every kind.
func reopenVerdicts(ctx context.Context, tx *sql.Tx, p Project, c *comparison) (count int, err error) {
	all, err := sqlite.All(ctx, tx, func(v *judged) []any { return []any{&v.id, &v.key, &v.verdict, asJSON{&v.basis}} },
		"SELECT id, key, verdict, basis "+openFindings+" AND verdict != 'unchecked' AND basis NOT NULL", p.ID)
	if err != nil {
		return 0, err
	}
	files := newProjectFiles(p.RootPath)
	for _, v := range all {
		reason := ""
		if v.basis.File != "" && files.digest(v.basis.File) != v.basis.Test {
			reason = testChanged
		} else if c != nil {
			reason = c.reasonToReopen(v)
		}
		if reason == "" {
			continue
		}
		count++
		err := exec(ctx, tx, `UPDATE findings SET reopened = format('%s judged it %s, but %s', judgement ->> 'author', verdict, ?),
			verdict = iif(kind = 'map_untested', 'untested', 'unchecked'), kind = replace(kind, 'unseen', 'untested'),
			judgement = NULL, basis = NULL WHERE id = ?`, reason, v.id)
		if err != nil {
			return 0, err
		}
	}
	return count, nil
}

// reasonToReopen is empty if the verdict still stands.
func (c *comparison) reasonToReopen(v judged) string {
	f, ok := c.byKey(v.key)
	if !ok {
		return ""
	}
	// Repeats of a sentence are told apart by their order, so a new one can take another's key. The heading shows that.
	current := c.basisOf(f)
	if current.Sentence != v.basis.Sentence || f.Repeated && current.Heading != v.basis.Heading {
		return sentenceChanged
	}
	// A scan that hit a cap may just not have reached the test.
	if v.basis.Test != 0 && v.basis.File == "" && !c.partial && !c.hasDigest(v.basis.Test) {
		return testChanged
	}
	if !slices.Contains(gapVerdicts, v.verdict) || len(c.added) == 0 {
		return ""
	}
	isNew := func(at gaps.Place) bool { return at.Item != gaps.WholeFile && c.added[digestOf(c.item(at))] }
	if !slices.ContainsFunc(c.index.Near(f), isNew) {
		return ""
	}
	if f.Kind == gaps.ActualUndocumented {
		return textCameNear
	}
	return testCameNear
}

func (c *comparison) hasDigest(digest int) bool {
	if c.digests == nil {
		c.digests = map[int]bool{}
		for i := range c.sources {
			c.sources[i].eachDigest(func(digest int) { c.digests[digest] = true })
		}
	}
	return c.digests[digest]
}

// eachDigest visits the digest of each test and text.
func (s *source) eachDigest(visit func(digest int)) {
	for i := range s.Items {
		if item := &s.Items[i]; s.Role != scan.RoleModule || item.Kind == scan.KindTest {
			visit(digestOf(item))
		}
	}
}

// addedDigests returns those that the fresh sources have, and the stale ones that they replace did not.
func addedDigests(ctx context.Context, tx *sql.Tx, project int64, fresh []scan.File, stale []int64) (map[int]bool, error) {
	hasGaps, err := one[bool](ctx, tx, "SELECT 1 "+openFindings+" AND "+isGap+" AND basis NOT NULL LIMIT 1", project)
	if !hasGaps {
		return nil, err
	}
	added := map[int]bool{}
	for _, file := range fresh {
		(&source{File: file}).eachDigest(func(digest int) { added[digest] = true })
	}
	// If what was stored is damaged, every test counts as new.
	before, _ := loadSources(ctx, tx, withContent, "id IN (SELECT value FROM json_each(?))", asJSON{stale})
	for i := range before {
		before[i].eachDigest(func(digest int) { delete(added, digest) })
	}
	return added, ctx.Err()
}
