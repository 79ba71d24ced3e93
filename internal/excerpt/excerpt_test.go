package excerpt

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLongOutputKeepsStartErrorsAndEnd(t *testing.T) {
	buffer := New(2000)
	fmt.Fprintln(buffer, "first line")
	for i := range 200_000 {
		fmt.Fprintf(buffer, "ok %d\n", i)
		if i == 70_000 {
			fmt.Fprint(buffer, "--- FA")
			fmt.Fprint(buffer, "IL: TestSum\n    sum_test.go:9: got 3, want 4\n")
		}
	}
	fmt.Fprint(buffer, "last line")
	got := buffer.String()
	for _, want := range []string{"first line", Gap + "--- FAIL: TestSum\n    sum_test.go:9: got 3, want 4\n", "last line"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	if held := cap(buffer.head) + cap(buffer.tail) + buffer.errorBytes; held > 20_000 {
		t.Errorf("holds %d bytes", held)
	}
}

func TestAnyOutputFitsAndIsText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"é", "日本", "\n", "error: x\n", "\x00", "\xff", "\x1b[31m", "word ", strings.Repeat("y", 500)}
	for range 2000 {
		var text strings.Builder
		for range random.IntN(200) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		limit := random.IntN(3000)
		if got := Of(text.String(), limit); len(got) > limit || !utf8.ValidString(got) || strings.ContainsAny(got, "\x00\x1b") {
			t.Fatalf("limit %d gave %d bytes: %q", limit, len(got), got)
		}
	}
}

func TestShortText(t *testing.T) {
	if got := Of("\x1b[31mred\x1b[0m\x00\r\n\tnext", 100); got != "red\n\tnext" {
		t.Errorf("Of gave %q", got)
	}
	if got := Line("one\n  two ééé", 14); got != "one two ééé" {
		t.Errorf("Line gave %q", got)
	}
	if got := Line("one\n  two éééé", 14); got != "one two é…" {
		t.Errorf("Line gave %q", got)
	}
}

func TestTheRunnersTotalsSurvive(t *testing.T) {
	noise := strings.Repeat("Error: expected 1 to equal 2\n    at Context.<anonymous> (a.js:1:1)\n", 2000)
	for _, totals := range []string{
		"  12 passing (3s)\n  2 failing", "\x1b[1mTests:\x1b[22m       2 failed, 12 passed, 14 total", "# tests 14\n# pass 12\n# fail 2",
		"===== 2 failed, 12 passed in 0.31s =====", "test result: FAILED. 12 passed; 2 failed; 0 ignored", "14 examples, 2 failures",
		"[ERROR] Tests run: 14, Failures: 2, Errors: 0, Skipped: 0", "14 tests completed, 2 failed", "Ran 14 tests in 0.1s",
	} {
		// A result is cut twice: when the output is captured, and to fit the host's limit.
		got := Of(Of(noise+totals+"\n"+noise, 16_000), 1000)
		if !strings.Contains(got, Clean(totals)) || len(got) > 1000 {
			t.Errorf("%q is not in these %d bytes:\n%s", totals, len(got), got)
		}
	}
}

func TestCleanDropsWhatReordersALine(t *testing.T) {
	if got := Clean("a\u202eb\u2066c\u2028d"); got != "abc\nd" {
		t.Errorf("got %q", got)
	}
}
