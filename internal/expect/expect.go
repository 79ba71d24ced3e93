// Package expect has the assertions that the tests share. Each lets its test go on after a failure.
package expect

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Equal compares deeply. An empty slice or map equals a nil one.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tb.Errorf("%s (-want +got):\n%.4000s", what, diff)
	}
}

// Has wants every part in the text.
func Has(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("no %q in:\n%.4000s", part, text)
		}
	}
}

// InOrder wants every part in the text, each after the one before.
func InOrder(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			tb.Errorf("no %q in its place in:\n%.4000s", part, text)
			return
		}
	}
}

// Lacks wants none of the parts in the text.
func Lacks(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Errorf("%q is in:\n%.4000q", part, text)
		}
	}
}
