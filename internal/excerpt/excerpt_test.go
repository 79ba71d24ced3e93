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
