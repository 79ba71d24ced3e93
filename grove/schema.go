package grove

import (
	"context"
	"database/sql"
	_ "embed" // for the schema
	"fmt"
)

//go:embed schema.sql
var schema string

// The original Grove numbers its databases from 1. Ours start at 100, so that each program refuses the other's future.
const (
	lastOriginal  = 5
	firstOwn      = 100
	currentFormat = 101
)

//go:embed upgrade101.sql
var upgrade101 string

// mergeUnseen leaves one finding for each sentence. Earlier formats could have a declared_unseen one beside the
// declared_untested one, and work items may name either. A finding of the original Grove has no subject, but a key that starts with its kind.
const mergeUnseen = `
	UPDATE findings SET state = 'resolved', same_as = twin.id
		FROM (SELECT id, project_id, iif(subject = '', substr(key, instr(key, ' ')), subject) AS about FROM findings WHERE kind = 'declared_untested') twin
		WHERE kind = 'declared_unseen' AND findings.project_id = twin.project_id AND iif(subject = '', substr(key, instr(key, ' ')), subject) = about;
	UPDATE findings SET kind = 'declared_untested', key = 'declared_untested' || substr(key, instr(key, ' '))
		WHERE kind = 'declared_unseen' AND same_as IS NULL AND subject = '';`

func (s *Store) upgrade(ctx context.Context, tx *sql.Tx, found int) error {
	switch {
	case found == 0:
		return exec(ctx, tx, schema)
	case found == firstOwn:
		return exec(ctx, tx, upgrade101+mergeUnseen)
	case found <= lastOriginal:
		if err := s.convertOriginal(ctx, tx, found); err != nil {
			return fmt.Errorf("convert version %d of the original Grove's format: %w", found, err)
		}
		return nil
	default:
		return fmt.Errorf("it is version %d of the original Grove's format, and this program reads 1 to %d", found, lastOriginal)
	}
}
