package tree

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/fspath"
)

const (
	// ClaimIdle is how long a session may do nothing before its claims end.
	ClaimIdle = time.Hour
	// MaxClaims is how many claims one session may hold.
	MaxClaims = 1000
	// MaxNote is the length of a claim's note, in characters.
	MaxNote = 200
)

// Claim reserves files for one session.
type Claim struct {
	// Pattern is the real path of a file or folder, or a glob that starts with one.
	Pattern string
	Note    string
	Holder  Identity
	Since   time.Time
}

// In reports whether the claim lies in a folder, given by its real path.
func (c Claim) In(dir string) bool { return fspath.Within(c.Pattern, folded(dir)) }

// ClaimedError means that another session has claimed a path.
type ClaimedError struct {
	// Path is the file or pattern that was asked for.
	Path  string
	Claim Claim
}

func (e *ClaimedError) Error() string {
	holder := e.Claim.Holder
	if holder.ID == "" {
		return fmt.Sprintf("%s is claimed by a session in another scope", e.Path)
	}
	text := fmt.Sprintf("%s is claimed by %q (id %s)", e.Path, holder.Name, holder.ID)
	if e.Claim.Pattern != e.Path {
		text += ", as part of " + e.Claim.Pattern
	}
	if e.Claim.Note != "" {
		text += fmt.Sprintf(", with the note %q", e.Claim.Note)
	}
	return text
}

// In returns the error as a session in scope may see it. Claims hold across scopes, since the
// files are the same, but say nothing of their holder there.
func (e *ClaimedError) In(scope string) *ClaimedError {
	if e.Claim.Holder.Scope == scope {
		return e
	}
	return &ClaimedError{Path: e.Path}
}

// notes are a session's notes by pattern. They are kept out of the table, which every edit reads.
type notes map[string]string

func (s Session) notes() presence.Record[notes] {
	return presence.Record[notes](filepath.Join(string(s.box), "claim-notes.json"))
}

// CheckClaims returns a *ClaimedError for the first of some absolute paths that a session has
// claimed. It passes over the session with the box own, and any with the id and scope of an ally.
// A table that cannot be read stops nothing.
func (s State) CheckClaims(paths []string, own presence.Box, allies ...Identity) error {
	if len(paths) == 0 || !exists(s.path("claims")) {
		return nil
	}
	targets := make([][]byte, len(paths))
	for i, path := range paths {
		targets[i] = []byte(folded(realPath(path)))
	}
	rows, err := s.readRows(func(line []byte) bool {
		return slices.ContainsFunc(targets, func(target []byte) bool { return mayCover(line, target) })
	})
	faultlog.Record(string(s.root), "reading claims", err)
	h, self := s.holders(), s.Session(own).key()
	for i, path := range paths {
		target := string(targets[i])
		for _, r := range rows {
			if r.session == self || !r.covers(target) || h.ended(r) {
				continue
			}
			if claim := h.claim(r); !slices.ContainsFunc(allies, claim.Holder.is) {
				return &ClaimedError{Path: path, Claim: claim}
			}
		}
	}
	return nil
}

// Claims returns all claims that hold, the oldest first.
func (s State) Claims() ([]Claim, error) { return s.claims(everyLine) }

// Claims returns the session's own.
func (s Session) Claims() ([]Claim, error) {
	field := []byte("\t" + s.key() + "\t")
	claims, err := s.state.claims(func(line []byte) bool { return bytes.Contains(line, field) })
	id := s.record().Read().ID
	return slices.DeleteFunc(claims, func(c Claim) bool { return c.Holder.ID != id }), err
}

func (s State) claims(wanted func(line []byte) bool) (claims []Claim, err error) {
	h := s.holders()
	rows, err := s.readRows(wanted)
	for _, r := range slices.DeleteFunc(rows, h.ended) {
		claims = append(claims, h.claim(r))
	}
	return claims, err
}

// Claim reserves files, folders and globs, which are absolute or relative to dir. It takes all of
// them or none. If one overlaps a claim of another session, the error is a *ClaimedError.
func (s Session) Claim(dir string, paths []string, note string) error {
	if length := utf8.RuneCountInString(note); length > MaxNote {
		return fmt.Errorf("the note has %d characters and the limit is %d; shorten it", length, MaxNote)
	}
	wanted, err := parsePatterns(dir, paths)
	if err != nil {
		return err
	}
	for _, p := range wanted {
		if err := checkClaimable(p, dir); err != nil {
			return err
		}
	}
	self, err := s.act(func(*activity) {})
	if err != nil {
		return err
	}
	key := s.key()
	return s.state.updateTable(func(rows []row, h *holders) ([]row, error) {
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.session == key && r.term != self.Term })
		var own []row
		for _, r := range rows {
			if r.session == key {
				own = append(own, r)
			} else if i := slices.IndexFunc(wanted, r.overlaps); i >= 0 && !h.ended(r) {
				clash := &ClaimedError{Path: wanted[i].String(), Claim: h.claim(r)}
				return nil, clash.In(self.Scope)
			}
		}
		for _, p := range wanted {
			if !slices.ContainsFunc(own, func(r row) bool { return r.pattern == p }) {
				added := newRow(p, key, self.Term, s.state.now().UnixMilli())
				rows, own = append(rows, added), append(own, added)
			}
		}
		if len(own) > MaxClaims {
			return nil, fmt.Errorf("a session can hold %d claims; release some, or claim their folder", MaxClaims)
		}
		return rows, s.keepNotes(own, wanted, note)
	})
}

// keepNotes gives note to the patterns just claimed, and drops the notes of claims that have ended.
func (s Session) keepNotes(own []row, claimed []pattern, note string) error {
	return s.notes().Update(func(stored *notes) {
		kept := notes{}
		for _, r := range own {
			kept[r.String()] = (*stored)[r.String()]
		}
		for _, p := range claimed {
			kept[p.String()] = note
		}
		*stored = kept
	})
}

// Release ends the session's claims that lie within paths or, given no paths, all of them.
func (s Session) Release(dir string, paths []string) ([]Claim, error) {
	patterns, err := parsePatterns(dir, paths)
	if err != nil {
		return nil, err
	}
	key := s.key()
	return s.state.remove(anyHolder, func(r row) bool {
		within := func(p pattern) bool { return p.includes(r.pattern) }
		return r.session == key && (len(patterns) == 0 || slices.ContainsFunc(patterns, within))
	})
}

// Break ends the claims that overlap paths, or any path if there are none, and whose holder is chosen.
func (s State) Break(dir string, paths []string, chosen func(holder Identity) bool) ([]Claim, error) {
	patterns, err := parsePatterns(dir, paths)
	if err != nil {
		return nil, err
	}
	return s.remove(chosen, func(r row) bool { return len(patterns) == 0 || slices.ContainsFunc(patterns, r.overlaps) })
}

// BreakClaim ends one of the claims that Claims gave, and returns it if it still held.
func (s State) BreakClaim(claim Claim) ([]Claim, error) {
	return s.remove(claim.Holder.is, func(r row) bool { return r.String() == claim.Pattern })
}

func anyHolder(Identity) bool { return true }

// remove ends the claims that hold and meet both conditions.
func (s State) remove(ofHolder func(Identity) bool, chosen func(row) bool) (removed []Claim, err error) {
	err = s.updateTable(func(rows []row, h *holders) ([]row, error) {
		kept := rows[:0]
		for _, r := range rows {
			if chosen(r) && !h.ended(r) && ofHolder(h.activities[r.session].Identity) {
				removed = append(removed, h.claim(r))
			} else {
				kept = append(kept, r)
			}
		}
		return kept, nil
	})
	return removed, err
}
