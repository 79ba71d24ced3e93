package show

import (
	"slices"
	"strings"

	"agent-intercom/intercom/tree"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/inert"
)

// ClaimColumns heads the cells of Claim.
func ClaimColumns() []string { return []string{"PATH", "HOLDER", "SINCE", "NOTE"} }

// Claim is a row of a table. In a pipe it has the whole path, and the holder's id as one more cell.
func (s Screen) Claim(claim view.Claim) []string {
	row := []string{inert.Line(claim.Path), s.Paint(Cyan, inert.Line(claim.Holder)), Clock(claim.Since), inert.Line(claim.Note)}
	if s.Width == 0 {
		return append(row, inert.Line(claim.HolderID))
	}
	row[0] = Tail(Folder(claim.Path), s.Width/2)
	return row
}

// describe puts a peer's own summary, which may be empty, before what its hooks have seen.
func describe(summary string, seen tree.Doing) string {
	parts := []string{summary, seen.Tool, strings.Join(seen.Files, ", ")}
	return inert.Line(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · "))
}
