package faultlog

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestTheLogKeepsTheLatestAndCountsRepeats(t *testing.T) {
	dir := t.TempDir()
	if Record(dir, "pruning", nil); len(Read(dir)) != 0 {
		t.Error("a success was recorded")
	}
	for i := range 2 * maxFaults {
		Record(dir, "pruning", fmt.Errorf("%d %s", i, strings.Repeat("long\n", 1000)))
		Record(dir, "indexing mail", errors.New("disk full"))
	}
	faults := Read(dir)
	if len(faults) != maxFaults || len(faults[0].Error) != maxText || !strings.HasPrefix(faults[maxFaults-2].Error, "199 ") {
		t.Fatalf("kept %d faults, the oldest of %d bytes", len(faults), len(faults[0].Error))
	}
	if last := faults[maxFaults-1]; last.Work != "indexing mail" || last.Error != "disk full" || last.Count != 2*maxFaults {
		t.Errorf("the repeated fault is %+v", last)
	}
}
