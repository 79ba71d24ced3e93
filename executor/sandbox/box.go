package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"agent-intercom/executor/sandbox/inside"
	"agent-intercom/executor/sandbox/proxy"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

const (
	startTimeout = 50 * time.Second
	closeTimeout = 5 * time.Second
)

// programPath is how a child on Linux starts the executable that it inherits.
var programPath = "/proc/self/fd/" + strconv.Itoa(inside.ProgramFile)

// Box is a running sandbox. Nothing in it outlives Close, or this program.
type Box struct {
	*Plan
	// Env is the environment of commands: the plan's, and what only a running sandbox knows.
	Env Env
	// WorkerProxy is the URL of the proxy through which the worker must call its endpoints.
	WorkerProxy string
	// WorkerAuthority is the certificate, as PEM, that the worker must trust for those that use HTTPS.
	WorkerAuthority []byte

	control     *net.UnixConn
	sending     sync.Mutex // keeps two messages on control apart
	exited      chan struct{}
	complaints  *excerpt.Buffer // what the init, or the program that starts it, wrote to its error output
	program     *os.File        // this program's executable, on Linux
	namespace   *os.File        // the sandbox's mount namespace, on Linux
	hostProxy   *proxy.Proxy    // nil unless the network is closed
	listening   []string        // the addresses on which the proxies listen in the sandbox
	cacheLayers string
	cleanups    []func() error
	close       func() error

	covering       sync.Mutex
	covers         map[string]*cover // by path; nil where mounts are not used
	socketsBlocked bool
	coverFailure   error // why RestoreCovers ended the sandbox
}

// Start starts a sandbox from a plan that passes Vet, and probes it. The context bounds only the start.
// If no sandbox can be made here, or its limits do not hold, the error is an *Unavailable.
func Start(ctx context.Context, plan *Plan) (*Box, error) {
	if err := plan.Vet(); err != nil {
		return nil, err
	}
	b := &Box{Plan: plan, Env: maps.Clone(plan.Env), exited: make(chan struct{}), complaints: excerpt.New(600)}
	b.close = sync.OnceValue(b.cleanUp)
	err := b.start(ctx)
	if err == nil {
		return b, nil
	}
	_ = b.Close() // The first error is the one that tells.
	if refused, ok := errors.AsType[*noLayersError](err); ok {
		faultlog.Record(host.StateDir(), "starting a sandbox", refused)
		return Start(ctx, plan.withoutLayers(refused.paths...))
	}
	return nil, err
}

// Close ends every process in the sandbox, and returns when they are gone.
func (b *Box) Close() error { return b.close() }

func (b *Box) atClose(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

func (b *Box) cleanUp() (err error) {
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (b *Box) start(ctx context.Context) error {
	if err := b.prepareFiles(); err != nil {
		return err
	}
	if b.canMount {
		b.watchCovers()
		b.atClose(func() error {
			b.releaseCovers()
			return nil
		})
		if err := b.lockCacheLayers(); err != nil { // The lock is taken first, so that it is released last.
			return err
		}
	}
	if err := b.startInit(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("the sandbox did not start in %v", startTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { b.control.Close() })()
	for _, step := range []func() error{b.setUp, b.addLayers, b.RestoreCovers, b.probe} {
		if err := step(); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	if b.canMount {
		go b.keepCovered()
	}
	return nil
}

// startInit starts the sandbox's first process, which ends when its connection to this one does.
func (b *Box) startInit() error {
	control, theirs, err := inside.Pair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	b.control = control
	args, err := b.initCommand()
	if err != nil {
		return errors.Join(err, control.Close())
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.ExtraFiles = "/", b.Env.List(), b.complaints, []*os.File{theirs, b.program}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // This keeps it away from the terminal and its signals.
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		control.Close()
		return diagnose(err, "")
	}
	go func() {
		_ = cmd.Wait() // Its complaints say more than its status.
		close(b.exited)
	}()
	b.atClose(func() error {
		control.Close()
		select {
		case <-b.exited:
			return nil
		case <-time.After(closeTimeout):
			return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
	})
	return nil
}

func (b *Box) initCommand() ([]string, error) {
	if runtime.GOOS == "linux" {
		// This is the running program even if an update has replaced its file.
		program, err := os.Open("/proc/self/exe")
		if err != nil {
			return nil, err
		}
		b.program = program
		b.atClose(program.Close)
		if b.Sandboxed {
			return append(b.bubblewrap(), programPath, inside.InitArgument), nil
		}
		return []string{programPath, inside.InitArgument}, nil
	}
	program, err := os.Executable()
	if err != nil || !b.Sandboxed {
		return []string{program, inside.InitArgument}, err
	}
	profile := b.seatbelt(b.Env["TMPDIR"]) + fmt.Sprintf("(allow file-read-data (literal %q))\n", resolve(program))
	return []string{"/usr/bin/sandbox-exec", "-p", profile, program, inside.InitArgument}, nil
}

// exchange sends the init one of the messages of the start, and reads its answer.
func (b *Box) exchange(message, answer any) (files []*os.File, err error) {
	if err = inside.Send(b.control, message); err == nil {
		files, err = inside.Receive(b.control, answer)
	}
	if err != nil {
		return nil, diagnose(err, b.errorOutput())
	}
	return files, nil
}

// errorOutput is what the init wrote before it ended.
func (b *Box) errorOutput() string {
	select {
	case <-b.exited:
		return b.complaints.String()
	case <-time.After(closeTimeout):
		return ""
	}
}
