package top

import (
	"testing"

	"agent-intercom/internal/expect"
)

func TestALateSuccessDoesNotHideAFailure(t *testing.T) {
	var m model
	m.Update(notice{text: "no peer is called nobody", failed: true, retry: &prompt{label: "To nobody"}})
	m.Update(notice{text: "Sent."})
	expect.Equal(t, "the notice and the prompt", []string{m.notice.text, m.prompt.label}, []string{"no peer is called nobody", "To nobody"})
}
