package grove

import (
	"context"
	"database/sql"
	_ "embed" // for the schema
	"fmt"
	"slices"

	"agent-intercom/internal/sqlite"
)

//go:embed schema.sql
var schema string

// The original Grove numbers its databases from 1. Ours start at 100, so that each program refuses the other's future.
const (
	lastOriginal = 5
	firstOwn     = 100
)

func (s *Store) steps() []sqlite.Step {
	nothing := sqlite.Step(func(context.Context, *sql.Tx) error { return nil })
	return append(slices.Repeat([]sqlite.Step{nothing}, firstOwn-1), s.create)
}

func (s *Store) create(ctx context.Context, tx *sql.Tx) error {
	switch found, err := one[int](ctx, tx, "PRAGMA user_version"); {
	case err != nil:
		return err
	case found == 0:
		return exec(ctx, tx, schema)
	case found <= lastOriginal:
		if err := s.adopt(ctx, tx, found); err != nil {
			return fmt.Errorf("convert version %d of the original Grove's format: %w", found, err)
		}
		return nil
	default:
		return fmt.Errorf("it is version %d of the original Grove's format, and this program reads 1 to %d", found, lastOriginal)
	}
}
