package intercom

import (
	"context"
	"database/sql"
	_ "embed" // for the statements

	"agent-intercom/internal/sqlite"
)

var (
	//go:embed schema.sql
	newTables string
	//go:embed upgrade2.sql
	upgradeTo2 string
)

// A new database gets the present tables at once. Altering a table makes SQLite parse the whole schema again,
// so going through the upgrades would double the time of a first start.
var schema = sqlite.Schema{Version: 2, Upgrade: func(ctx context.Context, tx *sql.Tx, from int) error {
	if from == 0 {
		return sqlite.SQL(newTables)(ctx, tx)
	}
	return sqlite.SQL(upgradeTo2)(ctx, tx)
}}
