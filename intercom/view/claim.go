package view

import (
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/excerpt"
)

// Claim is a session's claim on a file, folder or glob.
type Claim struct {
	Path     string `json:"path"`
	Holder   string `json:"holder"`
	HolderID string `json:"holder_id"`
	Note     string `json:"note,omitempty"`
	Since    int64  `json:"since"`
}

// Claims lists claims. More counts those that did not fit.
type Claims struct {
	OK     bool    `json:"ok"`
	Claims []Claim `json:"claims"`
	More   int     `json:"more,omitempty"`
}

// ClaimsOf shows the paths that lie in dir relative to it.
func ClaimsOf(claims []tree.Claim, dir string, limit int) Claims {
	relative := tree.RelativeTo(dir)
	all := each(claims, func(c tree.Claim) Claim {
		return Claim{Path: relative(c.Pattern), Holder: c.Holder.Name, HolderID: c.Holder.ID, Note: c.Note, Since: c.Since.UnixMilli()}
	})
	return excerpt.Fit(limit, len(all), func(n int) Claims { return Claims{OK: true, Claims: all[:n], More: len(all) - n} })
}

// Held is the result of taking or releasing claims.
type Held struct {
	OK bool `json:"ok"`
	// Released is set only by a release.
	Released *int `json:"released,omitempty"`
	// Yours are the session's latest claims, and More counts its others.
	Yours []string `json:"yours"`
	More  int      `json:"more,omitempty"`
}

// HeldOf shows a session's own claims, as ClaimsOf does.
func HeldOf(own []tree.Claim, released *int, dir string, limit int) Held {
	const mostListed = 20
	relative := tree.RelativeTo(dir)
	return excerpt.Fit(limit, min(len(own), mostListed), func(n int) Held {
		latest := each(own[len(own)-n:], func(c tree.Claim) string { return relative(c.Pattern) })
		return Held{OK: true, Released: released, Yours: latest, More: len(own) - n}
	})
}
