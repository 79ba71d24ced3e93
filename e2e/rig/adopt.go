package rig

import (
	"os"
	"strings"

	"github.com/adrg/xdg"
)

// Adopt gives this process the world's environment until the clean-up, for code that runs in the test itself.
// Such a test cannot be parallel.
func (w *World) Adopt() {
	set := func(variables []string) {
		os.Clearenv()
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			w.Check(os.Setenv(name, value))
		}
		xdg.Reload()
	}
	original := os.Environ()
	w.t.Cleanup(func() { set(original) })
	set(w.Env)
}
