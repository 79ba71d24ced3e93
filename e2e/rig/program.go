package rig

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// T is the part of *testing.T that the rig needs.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
}

// Run is Main for a program that is not a test. It exits when body returns or fails, after the clean-up.
func Run(body func(T)) { Main(&program{body: body}) }

// Scope runs body and then the clean-up that it registered, as a subtest would. It reports success.
func Scope(body func(T)) bool { return (&program{body: body}).Run() == 0 }

// program is a T outside a test.
type program struct {
	body   func(T)
	failed atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (p *program) Run() int {
	untilExit(func() { p.body(p) })
	for _, cleanup := range slices.Backward(p.cleanups) {
		untilExit(cleanup)
	}
	if p.Failed() {
		return 1
	}
	return 0
}

// untilExit gives f a goroutine that Fatalf may end.
func untilExit(f func()) {
	var running sync.WaitGroup
	running.Go(f)
	running.Wait()
}

func (p *program) Helper() {}

func (p *program) Failed() bool { return p.failed.Load() }

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

func (p *program) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (p *program) Errorf(format string, args ...any) {
	p.Logf(format, args...)
	p.failed.Store(true)
}

func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	runtime.Goexit()
}
