package nats_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/nats/wire"
)

func TestStoredFilesStillOpen(t *testing.T) {
	const state = "testdata/format1"
	link, err := nats.In(state).Read()
	wantLink := nats.Link{Machine: "laptop", Servers: []string{"tls://me:secret@nats1:4222", "tls://nats2:4222"}, Pin: "e3b0c442", NKey: "0123456789ab.key",
		Creds: "/etc/nats/team.creds", TLSCA: "/etc/nats/ca.pem", TLSCert: "/etc/nats/laptop.pem", TLSKey: "/etc/nats/laptop-key.pem"}
	if diff := cmp.Diff(wantLink, link); err != nil || diff != "" || link.Address() != "nats1:4222,nats2:4222" {
		t.Errorf("the link to %s: %v\n%s", link.Address(), err, diff)
	}
	known, err := register.In(state).Read()
	wantRegister := register.Register{Address: "desk:4222", Pin: "e3b0c442", Machines: []register.Machine{
		{Name: "laptop", Invite: "9f86d081", Expires: time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC), Key: "UPUBLIC"}}}
	if diff := cmp.Diff(wantRegister, known); err != nil || diff != "" {
		t.Errorf("the register: %v\n%s", err, diff)
	}
}

func TestTheManualGivesEveryPermission(t *testing.T) {
	page, err := os.ReadFile("../../docs/machines.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.Fields(strings.ReplaceAll(string(page), "STREAM", wire.Rosters) + strings.ReplaceAll(string(page), "STREAM", wire.Mailbox("laptop")))
	needed := wire.PermissionsOf("laptop")
	for _, subject := range slices.Concat(needed.Publish, needed.Subscribe) {
		if !slices.Contains(listed, subject) {
			t.Errorf("%s is missing", subject)
		}
	}
}
