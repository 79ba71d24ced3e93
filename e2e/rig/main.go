// Package rig runs the real hosts and our real programs against the scripted model, each World in
// a throwaway home and, on Linux, in a network that has only loopback.
//
// A test package calls Main from TestMain. Any other program calls Run.
package rig

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

// setupVariable hands a setup to the isolated copy of the process.
const setupVariable = "AGENT_INTERCOM_RIG"

// setup is what is prepared while the network is still there.
type setup struct {
	Repo, Builds, Programs, Hosts, Homes string
	GoEnv                                []string
}

var prepared setup

// Repo returns the root of the checkout.
func Repo() string { return prepared.Repo }

// Program returns the path of one of our programs, as built from the checkout.
func Program(name string) string { return filepath.Join(prepared.Programs, name) }

// Main builds our programs, runs m in an isolated copy of this process and exits with its status.
// Whatever that copy leaves running is ended.
func Main(m interface{ Run() int }) {
	status, err := run(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		status = 1
	}
	os.Exit(status)
}

func run(body func() int) (int, error) {
	if encoded, inside := os.LookupEnv(setupVariable); inside {
		if err := errors.Join(json.Unmarshal([]byte(encoded), &prepared), raiseLoopback()); err != nil {
			return 0, err
		}
		return body(), nil
	}
	s, err := prepare()
	if err != nil {
		return 0, err
	}
	defer removeAll(s.Homes)
	return runCopy(s)
}

func prepare() (s setup, err error) {
	goEnv, err := exec.Command("go", "env", "GOMOD", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		return s, fmt.Errorf("go env: %w", err)
	}
	values := strings.Split(string(goEnv), "\n")
	s.Repo = filepath.Dir(values[0])
	s.GoEnv = []string{"GOCACHE=" + values[1], "GOMODCACHE=" + values[2], "GOPROXY=off"}

	home, err := os.UserHomeDir()
	if err != nil {
		return s, err
	}
	// Homes are not in the temp folder, since a sandbox has its own.
	cache := filepath.Join(home, ".cache", "agent-intercom-dev")
	s.Hosts = filepath.Join(cache, "bin")
	s.Builds = filepath.Join(cache, "programs", fmt.Sprintf("%.6x", sha256.Sum256([]byte(s.Repo))))
	s.Programs = s.programsFor(raceFlags())
	if err := errors.Join(os.MkdirAll(filepath.Join(cache, "run"), 0o755), s.build(raceFlags())); err != nil {
		return s, err
	}
	s.Homes = filepath.Join(cache, "run", rand.Text()[:5]) // Short, as are the worlds' names, since sockets lie below.
	return s, os.Mkdir(s.Homes, 0o700)
}

func runCopy(s setup) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	encoded, err := json.Marshal(s)
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), setupVariable+"="+string(encoded))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP)
	endLeftovers, err := startIsolated(cmd)
	if err != nil {
		return 0, err
	}
	defer endLeftovers()
	go func() {
		for received := range signals {
			_ = cmd.Process.Signal(received) // it may be gone
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// removeAll also removes folders that were made read-only.
func removeAll(dir string) {
	if os.RemoveAll(dir) != nil {
		_ = exec.Command("chmod", "-R", "u+rwX", dir).Run()
		_ = os.RemoveAll(dir)
	}
}
