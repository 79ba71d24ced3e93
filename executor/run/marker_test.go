package run

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"agent-intercom/executor"
)

func TestMarkedQuestion(t *testing.T) {
	for message, want := range map[string]executor.Question{
		"NEEDS_ADVISOR: Which?":                        {Text: "Which?"},
		"Done so far.\n\nNEEDS_ADVISOR:\nWhich?":       {Text: "Which?"},
		"**NEEDS_ADVISOR:** Which?\r\n- a\r\n- b":      {Text: "Which?\r\n- a\r\n- b", Options: []string{"a", "b"}},
		"## **NEEDS_ADVISOR**: Which?\nA) one\n2. two": {Text: "Which?\nA) one\n2. two", Options: []string{"one", "two"}},
		"Which?\nNEEDS_ADVISOR:":                       {Text: "Which?\nNEEDS_ADVISOR:"},
		"I did not need NEEDS_ADVISOR: here.":          {},
		"NEEDS_ADVISOR was not needed.":                {},
		"`NEEDS_ADVISOR:` is now parsed.":              {},
		"* NEEDS_ADVISOR: is now parsed.":              {},
		"> NEEDS_ADVISOR: a quotation":                 {},
		"It prints:\n```\nNEEDS_ADVISOR: x\n```\n":     {},
	} {
		got, found := markedQuestion(message)
		if diff := cmp.Diff(want, got); diff != "" || found != (want.Text != "") {
			t.Errorf("%q: found is %v\n%s", message, found, diff)
		}
	}
}
