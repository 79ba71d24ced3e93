package tree

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"agent-intercom/internal/atomicfile"
	"agent-intercom/internal/lock"
)

// All claims are rows of one text file, which is replaced whole, so a hook reads it without a lock.
// It is not JSON, because a hook must pass over 10,000 rows in a fraction of a millisecond.

// row is a line of the table: base, literal part, glob, session, term and time, with tabs between them.
type row struct {
	pattern
	session string
	term    int64
	// at is in Unix milliseconds.
	at int64
	// line is all of that as the table has it.
	line string
}

func newRow(p pattern, session string, term, at int64) row {
	line := fmt.Sprintf("%s\t%s\t%s\t%s\t%d\t%d", p.base, p.literalPart(), p.glob, session, term, at)
	return row{pattern: p, session: session, term: term, at: at, line: line}
}

func parseRow(line string) (row, bool) {
	var fields [6]string
	rest := line
	for i := range fields {
		fields[i], rest, _ = strings.Cut(rest, "\t")
	}
	term, termErr := strconv.ParseInt(fields[4], 10, 64)
	at, atErr := strconv.ParseInt(fields[5], 10, 64)
	r := row{pattern: pattern{base: fields[0], glob: fields[2]}, session: fields[3], term: term, at: at, line: line}
	return r, termErr == nil && atErr == nil
}

// mayCover judges a line by its first two fields, without copying it.
func mayCover(line, path []byte) bool {
	base, rest, _ := bytes.Cut(line, []byte{'\t'})
	if !bytes.HasPrefix(path, base) {
		return false
	}
	literalPart, _, _ := bytes.Cut(rest, []byte{'\t'})
	return bytes.Contains(path[len(base):], literalPart)
}

// readRows returns the rows whose line is wanted, also those of claims that have ended.
func (s State) readRows(wanted func(line []byte) bool) (rows []row, err error) {
	file, err := os.Open(s.path("claims"))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 32<<10), 1<<20)
	for lines.Scan() {
		if !wanted(lines.Bytes()) {
			continue
		}
		if r, ok := parseRow(lines.Text()); ok {
			rows = append(rows, r)
		}
	}
	return rows, lines.Err()
}

func everyLine([]byte) bool { return true }

// updateTable gives change all rows, and stores what it returns. Callers take turns, so of two claims on one file,
// the second finds the first. The rows include claims that have ended, since only Prune looks up every holder.
func (s State) updateTable(change func(rows []row, h *holders) ([]row, error)) error {
	turn, err := lock.TakeTurn(s.path("claims.lock"))
	if err != nil {
		return err
	}
	defer turn.Close()
	rows, err := s.readRows(everyLine)
	if err != nil {
		return err
	}
	if rows, err = change(rows, s.holders()); err != nil {
		return err
	}
	// No claim outlives a power cut, so the table need not either.
	return atomicfile.Fill(s.path("claims"), atomicfile.Options{NoSync: true}, func(file io.Writer) error {
		for _, r := range rows {
			if _, err := io.WriteString(file, r.line+"\n"); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s State) pruneClaims() error {
	return s.updateTable(func(rows []row, h *holders) ([]row, error) { return slices.DeleteFunc(rows, h.ended), nil })
}

// holders looks up the sessions behind rows, each of them once.
type holders struct {
	state State
	// activities has nil for a session that has ended or has been idle too long.
	activities map[string]*activity
	notes      map[string]notes
}

func (s State) holders() *holders {
	return &holders{state: s, activities: map[string]*activity{}, notes: map[string]notes{}}
}

// ended reports whether a row is left over from a claim that no longer holds.
func (h *holders) ended(r row) bool {
	holder, known := h.activities[r.session]
	if !known {
		a, live := h.state.sessionByKey(r.session).live()
		if live && !a.idleTooLong(h.state.now()) {
			holder = &a
		}
		h.activities[r.session] = holder
	}
	return holder == nil || holder.Term != r.term
}

// claim describes a row that holds.
func (h *holders) claim(r row) Claim {
	if _, known := h.notes[r.session]; !known {
		h.notes[r.session] = h.state.sessionByKey(r.session).notes().Read()
	}
	return Claim{
		Pattern: r.String(),
		Note:    h.notes[r.session][r.String()],
		Holder:  h.activities[r.session].Identity,
		Since:   time.UnixMilli(r.at),
	}
}
