package inbox

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestMirrorStaysBoundedAndMendsATornLine(t *testing.T) {
	mirror := Box(t.TempDir()).Mirror()
	if err := os.WriteFile(string(mirror), []byte(`{"torn`), 0o600); err != nil {
		t.Fatal(err)
	}
	const size = MirrorLimit / 4
	for i := range 10 {
		if err := mirror.Append(Line{Time: int64(i), Text: strings.Repeat("x", size)}); err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(string(mirror))
		lines := strings.Split(strings.TrimSpace(string(data)), "\n")
		var last Line
		if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil || last.Time != int64(i) || len(data) > MirrorLimit+size {
			t.Fatalf("after line %d there are %d bytes: %v", i, len(data), err)
		}
	}
	if files, _ := filepath.Glob(string(mirror) + "*"); len(files) != 2 {
		t.Errorf("%q", files)
	}
}

func TestRecordLosesNoUpdateAndOutlivesDamage(t *testing.T) {
	record := Box(t.TempDir()).Mark()
	if err := os.WriteFile(string(record), []byte(strings.Repeat("damage", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for range 200 {
		writers.Go(func() {
			if err := record.Update(func(m *Mark) { m.Unread++ }); err != nil {
				t.Error(err)
			}
		})
	}
	if writers.Wait(); record.Read().Unread != 200 {
		t.Errorf("%+v", record.Read())
	}
}

func TestProbingALockNeverKeepsItFromItsTaker(t *testing.T) {
	lock := Box(t.TempDir()).Alive()
	var prober sync.WaitGroup
	defer prober.Wait()
	prober.Go(func() {
		for range 5000 {
			lock.Held()
		}
	})
	for range 200 {
		held, err := lock.Take()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := lock.Take(); !errors.Is(err, ErrHeld) || !lock.Held() || held.Close() != nil || lock.Held() {
			t.Fatalf("a second taker got %v", err)
		}
	}
}

func TestFolderNamesAreDistinctAndLocal(t *testing.T) {
	seen := map[string]string{}
	for _, key := range []string{"a-b", "A-b", "a/b", "a b", "..", "../a", ".", "é", "è", strings.Repeat("x", 300), strings.Repeat("x", 301)} {
		name := strings.ToLower(FolderName(key))
		if other, taken := seen[name]; taken || strings.Contains(name, "/") || name[0] == '.' || len(name) > 100 {
			t.Errorf("%q is %q (as is %q)", key, name, other)
		}
		seen[name] = key
	}
}
