package grove

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"agent-intercom/grove/gaps"
)

// DefaultCards is the size of a page of cards.
const DefaultCards = 20

// MaxVerdicts is the most that one request may hold.
const MaxVerdicts = 1000

// JudgeRequest gives verdicts, and asks for more cards.
type JudgeRequest struct {
	Project  string
	Judge    Caller
	Verdicts []Verdict
	Limit    int     // of cards; 0 asks for none
	IDs      []int64 // the findings whose cards are wanted, in place of the next ones
	MaxBytes int     // of the result as JSON; 0 sets no bound
}

// Card is a finding that waits for a verdict.
type Card struct {
	ID       int64  `json:"id"`
	Reopened string `json:"reopened,omitempty"` // the former verdict, and why it no longer stands
	gaps.Card
}

// Refusal is a verdict that was not recorded.
type Refusal struct {
	ID     int64  `json:"id"`
	Reason string `json:"reason"`
}

// Cards is the answer to a JudgeRequest.
type Cards struct {
	Project  string    `json:"project"`
	RootPath string    `json:"root_path"`
	Recorded int       `json:"recorded"`
	Refused  []Refusal `json:"refused,omitempty"`
	Cards    []Card    `json:"cards"`
	// Remaining counts the cards that this judge can still be given, and Held the others that earlier calls gave out and that lack a verdict.
	Remaining int      `json:"remaining"`
	Held      int      `json:"held"`
	Warnings  []string `json:"warnings,omitempty"`
}

// judging is one call of Judge.
type judging struct {
	tx            *sql.Tx
	project       Project
	judge         Caller
	comparison    *comparison
	files         *projectFiles
	judgedAModule bool
}

// Judge records verdicts and returns the next cards, the likeliest gaps first. It scans first, so that both are about
// the files as they are. A verdict that cannot be recorded does not stop the others; if none can be, Judge fails.
func (s *Store) Judge(ctx context.Context, request JudgeRequest) (Cards, error) {
	if request.Limit < 0 {
		return Cards{}, fail(Invalid, "limit must be 0 or more, not %d", request.Limit)
	}
	if len(request.Verdicts) > MaxVerdicts || len(request.IDs) > MaxLimit {
		return Cards{}, fail(Invalid, "give at most %d verdicts and %d ids at a time", MaxVerdicts, MaxLimit)
	}
	if err := checkLength("author", request.Judge.Name, maxAuthor); err != nil {
		return Cards{}, err
	}
	p, turn, err := s.lockScans(ctx, request.Project)
	if err != nil {
		return Cards{}, err
	}
	defer turn.Close()
	caps := defaultCaps
	if p.LastScan != nil {
		caps.MaxFiles, caps.MaxSeconds = p.LastScan.Caps.MaxFiles, p.LastScan.Caps.MaxSeconds
	}
	if _, err := s.scan(ctx, p, caps, ScanOptions{}); err != nil {
		return Cards{}, err
	}
	return write(ctx, s, inProject(ctx, fmt.Sprint(p.ID), func(tx *sql.Tx, p Project) (Cards, error) {
		j := &judging{tx: tx, project: p, judge: request.Judge, files: newProjectFiles(p.RootPath)}
		return j.run(ctx, request)
	}))
}

func (j *judging) run(ctx context.Context, request JudgeRequest) (result Cards, err error) {
	result = Cards{Project: j.project.Name, RootPath: j.project.RootPath, Cards: []Card{}, Warnings: j.project.CapWarnings}
	if j.comparison, err = restoreComparison(ctx, j.tx, j.project.ID); err != nil {
		return result, err
	}
	answered, err := j.answeredPages(ctx, request.Verdicts)
	if err != nil {
		return result, err
	}
	if err := j.recordAll(ctx, request.Verdicts, &result); err != nil {
		return result, err
	}
	if j.judgedAModule && j.comparison.notes.UndocumentedOmitted > 0 { // There is now room for more modules.
		if j.comparison, _, err = recompare(ctx, j.tx, j.project.ID); err != nil {
			return result, err
		}
	}
	return result, j.giveCards(ctx, request, answered, &result)
}

func (j *judging) recordAll(ctx context.Context, all []Verdict, result *Cards) error {
	var first *Error
	for _, v := range all {
		err := j.record(ctx, v)
		refusal, isRefusal := errors.AsType[*Error](err)
		switch {
		case isRefusal:
			result.Refused = append(result.Refused, Refusal{v.ID, refusal.Message})
			first = cmp.Or(first, refusal)
		case err != nil:
			return err
		default:
			result.Recorded++
		}
	}
	if first != nil && result.Recorded == 0 {
		return fail(first.Code, "no verdict was recorded; that on card %d: %s", all[0].ID, first.Message)
	}
	return nil
}
