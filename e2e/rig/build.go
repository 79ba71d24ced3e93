package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"

	"agent-intercom/internal/lock"
)

// raceFlags are the flags that build the programs with the race detector, if this test has it.
func raceFlags() []string {
	info, ok := debug.ReadBuildInfo()
	if !ok || !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return nil
	}
	flags := []string{"-race"}
	for _, setting := range info.Settings {
		if setting.Key == "-gcflags" { // scripts/test exempts SQLite, which the detector slows tenfold.
			flags = append(flags, "-gcflags="+setting.Value)
		}
	}
	return flags
}

// programsFor is the folder of one kind of build. Each checkout has its own, so that an unchanged program is not linked again.
func (s setup) programsFor(flags []string) string {
	if flags == nil {
		return s.Builds + "-plain"
	}
	return s.Builds + "-race"
}

// build builds the programs. Without flags they are as the launcher builds them.
func (s setup) build(flags []string) error {
	dir := s.programsFor(flags)
	turn, err := lock.Wait(context.Background(), dir+".lock", lock.Exclusive)
	if err != nil {
		return err
	}
	defer turn.Close()
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", dir + "/"}, flags, []string{"./cmd/..."})...)
	cmd.Dir, cmd.Env = s.Repo, os.Environ()
	if flags == nil {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=0", "GOFLAGS=-trimpath")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the programs: %w\n%s", err, out)
	}
	return nil
}

var buildPlain = sync.OnceValue(func() error { return prepared.build(nil) })

// WithoutRaceDetector returns the same world with the programs as users have them, for a test of their memory.
func (w *World) WithoutRaceDetector() *World {
	w.t.Helper()
	w.Check(buildPlain())
	return w.With("PATH=" + prepared.programsFor(nil) + ":" + w.Getenv("PATH"))
}

// raceVariable has each program report races to a file, since most have no terminal. It also drops the detector's pause at exit.
func (w *World) raceVariable() string {
	return "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(w.Root, "race")
}

// checkRaces fails the test if any program of the world has reported a race.
func (w *World) checkRaces() {
	reports, _ := filepath.Glob(filepath.Join(w.Root, "race.*"))
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		w.t.Errorf("one of our programs reported:\n%s", report)
	}
}
