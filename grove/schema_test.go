package grove_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/internal/expect"
)

// format100 copies the stored sample of that format.
func format100(t *testing.T) (home string, db *sql.DB) {
	t.Helper()
	home = t.TempDir()
	check(os.CopyFS(home, os.DirFS("../cmd/grove/testdata/stores/100")))
	db = must(sql.Open("sqlite", filepath.Join(home, "grove.db")))
	t.Cleanup(func() { db.Close() })
	return home, db
}

func TestAnUpgradedStoreHasTheColumnsOfANewOne(t *testing.T) {
	columns := func(home string) (all string) {
		db := must(sql.Open("sqlite", must(open(t, home).Status(t.Context())).DBPath))
		defer db.Close()
		check(db.QueryRow(`SELECT group_concat(format('%s.%s %s %d %s', t.name, c.name, c.type, c."notnull", c.dflt_value), char(10) ORDER BY t.name, c.cid)
			FROM sqlite_schema t, pragma_table_info(t.name) c`).Scan(&all))
		return all
	}
	home, _ := format100(t)
	expect.Equal(t, "columns", columns(home), columns(t.TempDir()))
}

// Both earlier programs could report one sentence as untested and as unseen.
func TestAWorkItemKeepsItsClaimOnAnUnseenFinding(t *testing.T) {
	ours, db := format100(t)
	must(db.Exec(`INSERT INTO findings SELECT 50, project_id, 'abcdefabcdef', '', state, rank, 'declared_unseen',
		replace(summary, 'test', 'module or symbol'), evidence, map_key, created_at FROM findings WHERE id = 1;
		UPDATE work_items SET refs = '["finding:abcdefabcdef"]'`))
	theirs, db := original(t, 5)
	must(db.Exec(`INSERT INTO findings (id, project_id, kind, evidence, created_at) SELECT 50, 7, 'declared_unseen', evidence, '' FROM findings WHERE id = 7;
		UPDATE work_items SET plan = 'finding:50'`))
	for home, project := range map[string]string{ours: "tiny", theirs: "p"} {
		store := open(t, home)
		must(store.MoveProject(t.Context(), project, "../fixtures/tiny"))
		expect.Equal(t, "unseen", must(store.Gaps(t.Context(), project, grove.GapFilter{Kind: "declared_unseen"}, all)).Total, 0)
		must(store.Scan(t.Context(), project, grove.ScanOptions{}))
		key := must(store.Gaps(t.Context(), project, grove.GapFilter{Query: "greets"}, all)).Items[0].Key
		expect.Equal(t, "a second item", code(store.CreateWork(t.Context(), grove.NewWork{Project: project, Title: "finding:" + key})), grove.Conflict)
	}
}
