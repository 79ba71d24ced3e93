package grove_test

import (
	"fmt"
	"slices"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/internal/expect"
)

func TestRecommendGoesDownItsPriorities(t *testing.T) {
	w := newTiny(t)
	next := func() grove.Recommendation { return must(w.Recommend(t.Context(), "p")) }
	expect.Equal(t, "before a scan", next().Action, "scan")

	w.write("README.md", "# Tiny\n\n## Limits\n\nUnicode surrogates are not supported.\n\n## Behaviours\n\n"+
		"- Encrypts every backup archive.\n- Adds two integers.\n- Greets a user by name.\n")
	w.write("src/tiny/zebra.py", "def stripes(): pass\n")
	w.scan()
	w.ingest(w.write("map.md", "Sums of negative numbers (untested)\n"))
	verdicts := map[int]string{0: grove.Undocumented, 9: grove.NotImplemented, 10: grove.NotAClaim, 11: grove.Untested}
	for _, f := range w.findings("") {
		if verdict, ok := verdicts[f.Evidence.SourceLine]; ok {
			must(w.judge(grove.Verdict{ID: f.ID, Verdict: verdict}))
		}
	}
	w.work("oldest", "")
	w.work("newer", "")

	var got []string
	var claims []int64
	for r := next(); r.Action != "none" && len(got) < 20; r = next() {
		item := r.WorkItem
		if item != nil {
			got = append(got, fmt.Sprint(r.Action, " ", item.Title, " ", r.WorkItemIDs))
		} else {
			got = append(got, fmt.Sprint(r.Action, " ", r.Finding.Kind, " ", r.Finding.Evidence.SourceLine))
			item = new(w.work("claim", []string{fmt.Sprint("see finding:", r.FindingIDs[0]), "Finding:" + r.Finding.Key + "."}[len(got)%2]))
			claims = append(claims, item.ID)
		}
		must(w.UpdateWork(t.Context(), grove.WorkChange{ID: item.ID, Status: new("in_progress")}))
	}
	expect.Equal(t, "order", got, []string{
		"cover_untested_behaviour map_untested 1",
		"cover_untested_behaviour declared_untested 11",
		"check_declared_claim declared_unseen 9",
		"document_module actual_undocumented 0",
		"start_work_item oldest [1]",
		"start_work_item newer [2]",
		"judge_cards declared_untested 5",
	})

	must(w.UpdateWork(t.Context(), grove.WorkChange{ID: slices.Max(claims), Status: new("done")}))
	expect.Equal(t, "a finding that outlives its work item", next().Action, "judge_cards")
}
