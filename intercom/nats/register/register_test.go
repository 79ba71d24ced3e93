package register

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func newFolder(t *testing.T) Folder {
	t.Helper()
	folder := In(t.TempDir())
	if _, err := folder.Invite("laptop", "", time.Hour); !errors.Is(err, ErrNoHub) {
		t.Fatalf("an invite without a hub: %v", err)
	}
	if err := folder.Announce("hub.example:4222", Digest(nil)); err != nil {
		t.Fatal(err)
	}
	return folder
}

func invite(t *testing.T, folder Folder, name string, lifetime time.Duration) Invite {
	t.Helper()
	invite, err := folder.Invite(name, "", lifetime)
	if err != nil {
		t.Fatal(err)
	}
	return invite
}

func TestAnInviteWorksOnceThoughManyTry(t *testing.T) {
	folder := newFolder(t)
	secret := invite(t, folder, "laptop", time.Hour).Secret
	var enrolled atomic.Int64
	var all sync.WaitGroup
	for _, key := range []string{"a", "b", "c", "d"} {
		all.Go(func() {
			if folder.Enrol(secret, key) == nil {
				enrolled.Add(1)
			}
		})
	}
	all.Wait()
	if enrolled.Load() != 1 {
		t.Errorf("%d keys were enrolled", enrolled.Load())
	}
	if _, err := folder.Invite("laptop", "", time.Hour); !errors.Is(err, ErrLinked) {
		t.Errorf("an invite for a linked name: %v", err)
	}
	if stored, _ := os.ReadFile(folder.Path()); strings.Contains(string(stored), secret) {
		t.Error("the register holds the secret")
	}
}

func TestInvitesThatNoLongerWork(t *testing.T) {
	folder := newFolder(t)
	replaced := invite(t, folder, "a", time.Hour)
	invite(t, folder, "a", time.Hour)
	revoked := invite(t, folder, "b", time.Hour)
	if err := folder.Revoke("b"); err != nil {
		t.Fatal(err)
	}
	expired := invite(t, folder, "c", -time.Second)
	for what, secret := range map[string]string{"replaced": replaced.Secret, "revoked": revoked.Secret, "expired": expired.Secret, "empty": ""} {
		if err := folder.Enrol(secret, "key"); !errors.Is(err, ErrNoInvite) {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"", "broker", "Laptop", "a.b", "a*", ">", "a b", "a@b", "../a", "-a", "é", "a\n", strings.Repeat("a", 33)} {
		if CheckName(name) == nil {
			t.Errorf("%q is accepted", name)
		}
	}
	for _, name := range []string{"a", "7", "ci-runner-2"} {
		if err := CheckName(name); err != nil {
			t.Error(err)
		}
	}
}

func TestAnInviteSurvivesCopyingButNotCutting(t *testing.T) {
	made := invite(t, newFolder(t), "laptop", time.Hour)
	line := made.Encode()
	if got, err := ParseInvite("\ufeff " + line[:80] + "\r\n" + line[80:] + "\r\n"); err != nil || got != made {
		t.Errorf("got %+v, %v", got, err)
	}
	for end := range len(line) {
		if _, err := ParseInvite(line[:end]); err == nil {
			t.Errorf("the first %d characters pass for an invite", end)
		}
	}
}

func FuzzParseInvite(f *testing.F) {
	f.Add(Invite{Machine: "laptop", Address: "[::1]:4222", Pin: Digest(nil), Secret: "SECRET"}.Encode())
	f.Add(Invite{Machine: "a.>", Address: "a,b:1", Pin: "", Secret: " "}.Encode())
	f.Fuzz(func(t *testing.T, text string) {
		invite, err := ParseInvite(text)
		if err != nil {
			return
		}
		if again, err := ParseInvite(invite.Encode()); err != nil || again != invite || strings.ContainsAny(invite.Machine+invite.Address, "*>,@/ ") {
			t.Errorf("%+v became %+v, %v", invite, again, err)
		}
	})
}
