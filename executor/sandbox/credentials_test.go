package sandbox

import (
	"slices"
	"testing"
)

func TestWindowsLoginsAreFound(t *testing.T) {
	w := newWorld(t)
	for _, file := range []string{"Users/ada/.ssh/id", "Users/ada/Documents/notes", "Users/ada/AppData/Roaming/x"} {
		w.Write(file, "")
	}
	if got, want := sortedSet(windowsCredentials(w.Path("Users"))), paths(w, "Users/ada/.ssh", "Users/ada/AppData"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
