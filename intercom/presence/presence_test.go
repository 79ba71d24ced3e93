package presence

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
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
	writers.Wait()
	if record.Read().Unread != 200 {
		t.Errorf("%+v", record.Read())
	}
}

func TestAHolderThatHasStoppedDoesNotKeepARecordFromItsReaders(t *testing.T) {
	record := Box(t.TempDir()).Mark()
	if err := record.Update(func(m *Mark) { m.Unread = 3 }); err != nil {
		t.Fatal(err)
	}
	held, err := Lock(record).Take()
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	if mark := record.Read(); mark.Unread != 3 {
		t.Errorf("%+v", mark)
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

func FuzzAnyRemainsTakeANewLineAndMark(f *testing.F) {
	f.Add([]byte(`{"ts":1,"text":"to`), "two\nlines")
	f.Add([]byte(`{"unread":"x","oldest":3}`+"\x00\n"), "\u2028</>")
	f.Fuzz(func(t *testing.T, remains []byte, text string) {
		box, want := Box(t.TempDir()), Line{MessageID: "m", Text: strings.ToValidUTF8(text, "")}
		err := errors.Join(os.WriteFile(string(box.Mirror()), remains, 0o600), os.WriteFile(string(box.Mark()), remains, 0o600),
			box.Mirror().Append(want), box.Mark().Update(func(m *Mark) { *m = Mark{Unread: 1} }))
		mirror, _ := os.ReadFile(string(box.Mirror()))
		lines := slices.Collect(bytes.Lines(mirror))
		var got Line
		if err := errors.Join(err, json.Unmarshal(lines[len(lines)-1], &got)); err != nil || got != want || !bytes.HasPrefix(mirror, remains) {
			t.Errorf("the mirror is %q: %v", mirror, err)
		}
		if mark := box.Mark().Read(); mark != (Mark{Unread: 1}) {
			t.Errorf("the mark is %+v", mark)
		}
	})
}
