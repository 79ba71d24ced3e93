package grove

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"

	"agent-intercom/internal/sqlite"
)

// read runs get on one snapshot of the store, so that a page and its total agree.
func read[T any](ctx context.Context, s *Store, get func(*sql.Tx) (T, error)) (result T, err error) {
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return result, err
	}
	defer tx.Rollback()
	return get(tx)
}

// write runs change in one transaction.
func write[T any](ctx context.Context, s *Store, change func(*sql.Tx) (T, error)) (result T, err error) {
	err = sqlite.Transact(ctx, s.db, func(tx *sql.Tx) (err error) {
		result, err = change(tx)
		return err
	})
	return result, err
}

func exec(ctx context.Context, tx *sql.Tx, statement string, args ...any) error {
	_, err := tx.ExecContext(ctx, statement, args...)
	return err
}

// only gives the destination of a row that has one column.
func only[T any](value *T) []any { return []any{value} }

// column returns the only column of each row.
func column[T any](ctx context.Context, db sqlite.Querier, query string, args ...any) ([]T, error) {
	return sqlite.All(ctx, db, only[T], query, args...)
}

// one returns the only column of the first row, or the zero value if there is no row.
func one[T any](ctx context.Context, db sqlite.Querier, query string, args ...any) (value T, err error) {
	values, err := column[T](ctx, db, query, args...)
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}

// Counts holds a number for each layer, kind or status.
type Counts map[string]int

// tally collects rows of a name and a count. Names without a row count zero.
func tally(ctx context.Context, tx *sql.Tx, names []string, query string, args ...any) (Counts, error) {
	type row struct {
		name  string
		count int
	}
	rows, err := sqlite.All(ctx, tx, func(r *row) []any { return []any{&r.name, &r.count} }, query, args...)
	counts := Counts{}
	for _, name := range names {
		counts[name] = 0
	}
	for _, r := range rows {
		counts[r.name] = r.count
	}
	return counts, err
}

// asJSON stores a value as JSON text, or scans such text into the value that it points to.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.value)
	return string(text), err
}

func (j asJSON) Scan(source any) error {
	if source == nil {
		return nil
	}
	return json.Unmarshal(fmt.Appendf(nil, "%s", source), j.value)
}

// The size of a page.
const (
	DefaultLimit = 50
	MaxLimit     = 200
)

// Paging chooses a page of a list.
type Paging struct{ Limit, Offset int }

// Page is part of a list of Total items.
type Page[T any] struct {
	Items  []T `json:"items"`
	Total  int `json:"total"`
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
	// More is set by Shorten.
	More string `json:"more,omitempty"`
}

// Shorten makes the page what a smaller limit would have given, and says so.
func (p *Page[T]) Shorten(limit int) {
	p.Items, p.Limit = p.Items[:limit], limit
	p.More = fmt.Sprintf("the limit was lowered to fit the result; go on with offset=%d", p.Offset+limit)
}

func emptyPage[T any](p Paging) (Page[T], error) {
	if p.Limit < 1 || p.Offset < 0 {
		return Page[T]{}, fail(Invalid, "limit must be 1 or more and offset 0 or more, not %d and %d", p.Limit, p.Offset)
	}
	return Page[T]{Items: []T{}, Offset: p.Offset, Limit: min(p.Limit, MaxLimit)}, nil
}

// offer counts the next item of the list, and keeps it if it belongs on the page.
func (p *Page[T]) offer(item func() T) {
	if p.Total >= p.Offset && len(p.Items) < p.Limit {
		p.Items = append(p.Items, item())
	}
	p.Total++
}

// selectPage runs "SELECT columns from ORDER BY order" for one page.
func selectPage[T any](ctx context.Context, tx *sql.Tx, p Paging, fields func(*T) []any, columns, from, order string, args ...any) (Page[T], error) {
	page, err := emptyPage[T](p)
	if err != nil {
		return page, err
	}
	if page.Total, err = one[int](ctx, tx, "SELECT count(*) "+from, args...); err != nil || page.Total <= page.Offset {
		return page, err
	}
	query := fmt.Sprintf("SELECT %s %s ORDER BY %s LIMIT %d OFFSET %d", columns, from, order, page.Limit, page.Offset)
	page.Items, err = sqlite.All(ctx, tx, fields, query, args...)
	return page, err
}
