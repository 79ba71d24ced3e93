package intercom

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"agent-intercom/internal/expect"
	"agent-intercom/internal/sqlite"
)

// version1 makes a database of that version in dir.
func version1(t *testing.T, dir string) *sqlite.Conn {
	t.Helper()
	create := sqlite.SQL(string(must(os.ReadFile("testdata/schema1.sql"))))
	upgrade := func(ctx context.Context, tx *sql.Tx, _ int) error { return create(ctx, tx) }
	return must(sqlite.Connect(t.Context(), filepath.Join(dir, databaseName), sqlite.Schema{Version: 1, Upgrade: upgrade}))
}

func TestAnUpgradedDatabaseHasTheSchemaOfANewOne(t *testing.T) {
	filler := regexp.MustCompile(`--.*|[\s"]+`)
	definitions := func(dir string) []string {
		store := must(Open(t.Context(), dir))
		defer store.Close()
		all := must(column[string](store.begin(), "SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name"))
		for i := range all {
			all[i] = filler.ReplaceAllString(all[i], "")
		}
		return all
	}
	upgraded := t.TempDir()
	must(0, version1(t, upgraded).Close())
	expect.Equal(t, "the upgraded schema", definitions(upgraded), definitions(t.TempDir()))
}

// The sample stores of the end-to-end tests have no broker and no job.
func TestVersion1sHostsBecomeRolesAndTransports(t *testing.T) {
	dir := t.TempDir()
	old := version1(t, dir)
	must(0, old.Exec(`
		INSERT INTO peers (key, id, box, name, host, broker_id) VALUES
			(1, 'ours', 'a', 'ours', 'grok', ''), (2, 'pi', 'b', 'pi', 'broker', 'pi'), (3, 'job-1', 'c', 'job-1', 'job', '');
		INSERT INTO messages (sent_at, sender, recipient, kind, status, team, reply_to, thread, hops, expects_reply, quiet, open, read_at, options, attachments, text)
			VALUES (36, 1, 2, 'message', '', '', '', '', 1, 1, 1, 1, 5, '', '', 'asked'), (37, 1, 2, 'message', '', '', '', '', 1, 0, 0, 0, 0, '', '', 'waiting');
		INSERT INTO crossings VALUES (1, '10-1', 'delivered', '')`))
	must(0, old.Close())

	store := must(Open(t.Context(), dir))
	defer store.Close()
	for i, want := range []Party{{Role: Agent, Host: "grok"}, {Role: Agent, Transport: "broker"}, {Role: Job}} {
		got := must(store.Peers("", true))[i]
		if got.Role != want.Role || got.Host != want.Host || got.Transport != want.Transport {
			t.Errorf("%+v", got.Party)
		}
	}
	ours := must(store.Join(Identity{ID: "ours"}))
	defer ours.Close()
	gateway := ours.Gateway("broker")
	defer gateway.Disconnect()
	if asked, next := must(ours.Message("10-1")), must(gateway.Next(must(gateway.Outbox())[0])); asked.Progress != Delivered || next.ID != "11-2" {
		t.Errorf("%+v, and the outbox has %+v", asked, next)
	}
	must(0, gateway.Receive(BrokerPeer{ID: "pi"}, "a1", "10-1", Draft{Text: "answer"}))
	if answer := ours.expect(t, "message/:answer")[0]; answer.ReplyTo != "10-1" {
		t.Errorf("%+v", answer)
	}
}
