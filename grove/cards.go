package grove

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/sqlite"
)

// cardHold is how long the cards that one judge was given are kept from the others.
const cardHold = 30 * time.Minute

// pageStamp is the time at which cards are given out. It is exact enough to tell one page from another, which a
// judge's name cannot do, since a session's subagents and a person's shells share one.
func pageStamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

// answeredPages returns the stamps of the pages from which the verdicts' cards come.
func (j *judging) answeredPages(ctx context.Context, verdicts []Verdict) ([]string, error) {
	return column[string](ctx, j.tx, "SELECT DISTINCT given_at FROM findings WHERE id IN (SELECT value ->> 'id' FROM json_each(?))", asJSON{verdicts})
}

// cardQueue sorts the cards that wait for a verdict by whom they may go to. Each list has the likeliest gaps first.
type cardQueue struct {
	unanswered []int64 // the judge was given them with those that it now answers
	free       []int64
	own        []int64 // on other pages that were given out under the judge's name
	waiting    int     // all of these, and those of other judges
}

func (j *judging) queue(ctx context.Context, answered []string) (cardQueue, error) {
	type card struct {
		id      int64
		givenTo Caller
		givenAt string
	}
	all, err := sqlite.All(ctx, j.tx, func(c *card) []any { return []any{&c.id, asJSON{&c.givenTo}, &c.givenAt} },
		"SELECT id, given_to, given_at "+openFindings+" AND verdict = 'unchecked' ORDER BY reopened = '', rank, id", j.project.ID)
	q, lapsed := cardQueue{waiting: len(all)}, pageStamp(time.Now().Add(-cardHold))
	for _, c := range all {
		switch {
		case c.givenAt < lapsed || c.givenTo.isGone():
			q.free = append(q.free, c.id)
		case c.givenTo.is(j.judge) && slices.Contains(answered, c.givenAt):
			q.unanswered = append(q.unanswered, c.id)
		case c.givenTo.is(j.judge):
			q.own = append(q.own, c.id)
		}
	}
	return q, err
}

func (j *judging) giveCards(ctx context.Context, request JudgeRequest, answered []string, result *Cards) error {
	q, err := j.queue(ctx, answered)
	if err != nil {
		return err
	}
	next := slices.Concat(q.unanswered, q.free)
	// Another judge of the same name may be at work on these, so they come only on request and when there are no others.
	if len(next) == 0 && len(request.Verdicts) == 0 {
		next = q.own
	}
	result.Remaining, result.Held = len(next), q.waiting-len(next)
	if len(next) == 0 && len(q.own) > 0 {
		result.Warnings = append(result.Warnings,
			fmt.Sprintf("%d cards that were given out under your name still lack a verdict; a call without verdicts shows them again", len(q.own)))
	}
	ids := next[:min(len(next), request.Limit, MaxLimit)]
	if len(request.IDs) > 0 {
		ids = request.IDs
	}
	cards, err := j.cards(ctx, ids)
	if err != nil {
		return err
	}
	result.Cards = cards
	if request.MaxBytes > 0 {
		*result = excerpt.Fit(request.MaxBytes, len(cards), func(count int) Cards {
			result.Cards = cards[:count]
			return *result
		})
	}
	shown := ids[:len(result.Cards)]
	// A card that was asked for by its id stays with the judge that holds it.
	given := slices.DeleteFunc(slices.Clone(next), func(id int64) bool { return !slices.Contains(shown, id) })
	result.Remaining -= len(given)
	// The unanswered cards join the new page even if they did not fit in it, so that its verdicts bring them up again.
	return exec(ctx, j.tx, "UPDATE findings SET given_to = ?, given_at = ? WHERE id IN (SELECT value FROM json_each(?))",
		asJSON{j.judge}, pageStamp(time.Now()), asJSON{slices.Concat(given, q.unanswered)})
}

func (j *judging) cards(ctx context.Context, ids []int64) ([]Card, error) {
	cards := []Card{}
	for _, id := range ids {
		f, err := j.cardByID(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, at := range j.comparison.index.Near(f) {
			if err := j.load(at.File); err != nil {
				return nil, err
			}
		}
		reopened, err := one[string](ctx, j.tx, "SELECT reopened FROM findings WHERE id = ?", id)
		if err != nil {
			return nil, err
		}
		cards = append(cards, Card{id, reopened, j.comparison.index.Card(f, j.files.lines)})
	}
	return cards, nil
}
