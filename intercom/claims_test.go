package intercom

import (
	"testing"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/expect"
)

func TestTheHolderOfABrokenClaimIsToldAndWokenUnlessIdle(t *testing.T) {
	store, project := must(Open(t.Context(), t.TempDir())), t.TempDir()
	defer store.Close()
	person := must(store.JoinShell("person", "", project))
	for id, turn := range map[string]presence.Turn{"busy": {Busy: true}, "idle": {EndedAt: 1}} {
		holder := must(store.Join(Identity{ID: id, Seat: id}))
		defer holder.Close()
		must(0, store.root.Seat(id).Turn().Update(func(stored *presence.Turn) { *stored = turn }))
		must(0, holder.Claim(project, []string{id + "/a.go", id + "/b.go", id + ".txt"}, ""))
		must(person.BreakClaims(project, []string{id + "/"}, ""))
		told := holder.expect(t, "notice/claim_broken:I broke your")[0]
		expect.Has(t, told.Text, "a.go", "b.go")
		expect.Lacks(t, told.Text, ".txt")
		expect.Equal(t, "the notice is quiet", told.Quiet, id == "idle")
	}
}
