package mail_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

func TestStoreOfEachFormatOpensWhole(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"1", "2"} {
		t.Run(format, func(t *testing.T) { openStored(t, format) })
	}
}

func openStored(t *testing.T, format string) {
	t.Helper()
	w := newWorld(t)
	state := w.Path("~/state")
	w.Check(os.CopyFS(state, os.DirFS("testdata/stores/"+format)))
	w = w.With("AGENT_INTERCOM_HOME="+state, "AGENT_INTERCOM_SESSION_ID=worker")
	worker := &peer{Client: w.MCP("script", host.Product, "mcp"), w: w}

	mail := worker.read()
	want := []string{"Read the notes", "Add a cache", "Which eviction?", "The parser has a new test"}
	if got := texts(mail.Unread); len(got) != 5 || !slices.Equal(got[1:], want) { // after the team's welcome
		t.Fatalf("the unread mail is %q", got)
	}
	if notes := mail.Unread[1]; notes.Team != "core" || notes.Attachments[0].Content != "naïve 規則\n" {
		t.Errorf("the notes are %+v", notes)
	}
	if from := mail.Unread[1].From; from.Origin != "shell" {
		t.Errorf("the sender is %+v", from)
	}
	if len(mail.Asks) != 1 || !slices.Equal(firstAsk(mail).Options, []string{"lru", "fifo"}) {
		t.Errorf("the open asks are %+v", mail.Asks)
	}
	if team := call[tools.Teams](worker, "team", args{"team": "core"}).Teams[0]; team.Manager.Target != "shell-lead" || len(team.Members) != 2 {
		t.Errorf("the team is %+v", team)
	}
	if found := w.Run(host.Product, "history", "--json", "parser"); strings.Count(found, "parser") != 3 || !strings.Contains(found, `"status":"completed"`) {
		t.Errorf("a search finds %s", found)
	}
	call[tools.Sent](worker, "reply", args{"contextId": mail.Unread[2].ContextID, "status": intercom.Completed, "message": "cached"})
	if inbox := w.Run(host.Product, "inbox", "--as", "lead"); !strings.Contains(inbox, "The parser is sound") || !strings.Contains(inbox, "cached") {
		t.Errorf("the lead's inbox is %s", inbox)
	}
}
