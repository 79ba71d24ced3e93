//go:build measure

package gaps_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/grove/gaps"
)

// In a trial, judges who have not seen the labels give verdicts on half of the held-out sentences: some through Grove,
// and as a control some from the files alone. GROVE_TRIAL is a folder with the held-out projects in projects/.
// The trial adds the judges' data directory, home/.grove, and the control's lists, control/NAME.txt.

func trialPath(parts ...string) string {
	return filepath.Join(os.Getenv("GROVE_TRIAL"), filepath.Join(parts...))
}

func openTrialStore(t *testing.T) *grove.Store {
	t.Helper()
	store, err := grove.Open(t.Context(), trialPath("home", ".grove"))
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func (p *labelled) inTrial() []label {
	return slices.DeleteFunc(slices.Clone(p.labels), func(l label) bool { return !l.isInTrial() })
}

func (p *labelled) sentencesInTrial() []label { return slices.DeleteFunc(p.inTrial(), label.isModule) }

// TestPrepareTrial scans the projects, and marks the cards that are not in the trial as given to another judge.
func TestPrepareTrial(t *testing.T) {
	store := openTrialStore(t)
	db, err := sql.Open("sqlite", trialPath("home", ".grove", "grove.db"))
	check(t, err)
	defer db.Close()
	check(t, os.MkdirAll(trialPath("control"), 0o700))
	gapCount := 0
	for _, p := range loadSet(t, "heldout", trialPath("projects")) {
		project, err := store.CreateProject(t.Context(), p.name, trialPath("projects", p.name), nil)
		check(t, err)
		_, err = store.Scan(t.Context(), p.name, grove.ScanOptions{})
		check(t, err)
		_, err = db.Exec(`UPDATE findings SET given_to = '{"name":"nobody"}', given_at = '9999' WHERE project_id = ?`, project.ID)
		check(t, err)
		findings, _ := p.findings()
		for _, l := range p.inTrial() {
			_, err = db.Exec("UPDATE findings SET given_to = NULL, given_at = '' WHERE project_id = ? AND key = ?", project.ID, findings[l.Place].Key)
			check(t, err)
		}
		var list strings.Builder
		for i, l := range p.sentencesInTrial() {
			item := p.files[l.File].Items[l.Item]
			fmt.Fprintf(&list, "%d\t%s:%d\t%s\n", i+1, p.files[l.File].Path, item.Line, item.Name)
			if l.isGap() {
				gapCount++
			}
		}
		check(t, os.WriteFile(trialPath("control", p.name+".txt"), []byte(list.String()), 0o600))
		t.Logf("%-13s %d sentences", p.name, len(p.sentencesInTrial()))
	}
	t.Logf("%d of them are gaps", gapCount)
}

func confirmsGap(verdict string) bool {
	return verdict == grove.Untested || verdict == grove.NotImplemented || verdict == grove.Undocumented
}

// score counts a gap that was confirmed in a sentence that is no claim as wrong, and one without a verdict as missed.
type score struct {
	tally
	unjudged int
}

func (s *score) add(l label, verdict string) {
	s.count(confirmsGap(verdict), l.isGap())
	if verdict == "" {
		s.unjudged++
	}
}

func (s score) String() string { return fmt.Sprintf("%v, %d without a verdict", s.tally, s.unjudged) }

// TestScoreJudges scores the verdicts that Grove holds. A labelled gap that got no card is a miss.
func TestScoreJudges(t *testing.T) {
	store := openTrialStore(t)
	var sentences, modules score
	for _, p := range loadSet(t, "heldout", trialPath("projects")) {
		verdicts := storedVerdicts(t, store, p.name)
		findings, _ := p.findings()
		var own score
		for _, l := range p.inTrial() {
			verdict := verdicts[findings[l.Place].Key]
			if l.Item == gaps.WholeFile {
				modules.add(l, verdict)
				continue
			}
			own.add(l, verdict)
			sentences.add(l, verdict)
		}
		t.Logf("%-13s %v", p.name, own)
	}
	t.Logf("\nsentences: %v\nmodules:   %v", sentences, modules)
}

// storedVerdicts returns them by the key of their finding.
func storedVerdicts(t *testing.T, store *grove.Store, project string) map[string]string {
	t.Helper()
	verdicts := map[string]string{}
	for _, verdict := range []string{grove.Untested, grove.Tested, grove.NotAClaim, grove.NotImplemented, grove.Undocumented, grove.Documented} {
		page, err := store.Gaps(t.Context(), project, grove.GapFilter{Verdict: verdict}, grove.Paging{Limit: grove.MaxLimit})
		check(t, err)
		if page.Total > len(page.Items) {
			t.Fatalf("%s has more than a page of the verdict %s", project, verdict)
		}
		for _, f := range page.Items {
			verdicts[f.Key] = verdict
		}
	}
	return verdicts
}

// TestScoreControl scores control/NAME.verdicts, in which a line has the number of a sentence and then its verdict.
func TestScoreControl(t *testing.T) {
	var sentences score
	for _, p := range loadSet(t, "heldout", trialPath("projects")) {
		text, err := os.ReadFile(trialPath("control", p.name+".verdicts"))
		if err != nil {
			t.Error(err)
		}
		verdicts := map[string]string{}
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) >= 2 {
				verdicts[fields[0]] = fields[1]
			}
		}
		var own score
		for i, l := range p.sentencesInTrial() {
			own.add(l, verdicts[strconv.Itoa(i+1)])
			sentences.add(l, verdicts[strconv.Itoa(i+1)])
		}
		t.Logf("%-13s %v", p.name, own)
	}
	t.Logf("\nsentences: %v", sentences)
}
