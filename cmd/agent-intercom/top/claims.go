package top

import (
	"fmt"
	"os"

	"agent-intercom/intercom/tree"
	"agent-intercom/intercom/view"
)

func (m *model) claimRows() []row {
	cwd, _ := os.Getwd() // Without one, the paths are shown whole.
	claims := m.overview.Claims
	rows := make([]row, len(claims))
	for i, shown := range view.ClaimsOf(claims, cwd, view.Whole).Claims {
		rows[i] = row{subject{claim: &claims[i]}, shown.HolderID + " " + shown.Path, m.screen().Claim(shown), claims[i].Pattern}
	}
	return rows
}

// hidden keeps the claims' pane from taking room, or the focus, while nothing is claimed.
func (m *model) hidden(pane int) bool { return pane == claimsPane && len(m.overview.Claims) == 0 }

// moveFocus goes to the next pane that is shown, by a step of 1 or -1.
func (m *model) moveFocus(step int) {
	m.focus = (m.focus + paneCount + step) % paneCount
	if m.hidden(m.focus) {
		m.moveFocus(step)
	}
}

func (a actions) breakClaim(claim tree.Claim) *prompt {
	label := fmt.Sprintf("Break this claim of %s?", claim.Holder.Name)
	return &prompt{label: label, question: claim.Pattern, confirms: true, submit: func(string) (string, error) {
		return "The claim has ended.", a.session.BreakClaim(claim)
	}}
}
