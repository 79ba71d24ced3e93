// Package fleet sets up a hub and linked machines, for tests and benchmarks. Each is a world of the rig.
package fleet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/nats"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

// Process is a server that a test can kill and start again.
type Process struct {
	w    *rig.World
	line []string
	log  string
	cmd  *exec.Cmd
}

// NewProcess prepares a command. Its output is shown if the test fails.
func NewProcess(t rig.T, w *rig.World, line ...string) *Process {
	log, err := os.CreateTemp(w.Root, "log")
	w.Check(err)
	w.Check(log.Close())
	p := &Process{w: w, line: line, log: log.Name()}
	t.Cleanup(func() {
		if said := p.Log(); t.Failed() {
			t.Logf("%s:\n%s", line, said[max(0, len(said)-3000):])
		}
	})
	return p
}

// Start starts the process, and waits until it has printed ready once more.
func (p *Process) Start(ready string) {
	before := strings.Count(p.Log(), ready)
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_APPEND, 0)
	p.w.Check(err)
	defer log.Close()
	p.cmd = p.w.Command(p.line[0], p.line[1:]...)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.w.Check(p.cmd.Start())
	p.w.Until(p.line[0]+" to say "+ready, func() bool { return strings.Count(p.Log(), ready) > before })
}

// Kill ends the process with SIGKILL.
func (p *Process) Kill() {
	p.w.Check(p.cmd.Process.Kill())
	_ = p.cmd.Wait() // It reports the signal.
}

// Pid is the id of the running process.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Log is all that the process has printed.
func (p *Process) Log() string { return p.w.Read(p.log) }

var portsGiven atomic.Int32

// FreeAddress returns a new address on loopback for a server. Its port is below those that the system hands out,
// so no other socket gets it before the server starts, or while the server is down.
func FreeAddress() string {
	first := 10_000 + os.Getpid()%50*100 // Without network namespaces, as on macOS, runs share the ports.
	return fmt.Sprint("127.0.0.1:", first+int(portsGiven.Add(1)))
}

// Hub is a hub on loopback, in a world of its own.
type Hub struct {
	*rig.World
	*Process
	Address string

	t rig.T
}

const hubReady = "listening on "

// StartHub starts a hub on a free port.
func StartHub(t rig.T) *Hub {
	h := &Hub{World: rig.New(t), Address: FreeAddress(), t: t}
	h.Process = NewProcess(t, h.World, host.Product, "hub", "--listen", h.Address)
	h.Start(hubReady)
	return h
}

// Restart starts a hub that was killed, at the same address.
func (h *Hub) Restart() { h.Start(hubReady) }

// LoseMessages deletes the streams of a hub that was killed.
func (h *Hub) LoseMessages() {
	streams := filepath.Join(StateDir(h.World), "hub", "jetstream")
	_, err := os.Stat(streams)
	h.Check(err)
	h.Check(os.RemoveAll(streams))
}

// StateDir is a world's state folder.
func StateDir(w *rig.World) string { return w.Path("~/.local/state/" + host.Product) }

// Machine is a world that is linked.
type Machine struct {
	*rig.World
	Name string
	// Cable carries all of the machine's traffic to a hub.
	Cable *rig.Cable
}

// NewMachine makes a world that is not linked yet.
func NewMachine(t rig.T, name string) *Machine { return machineIn(t, rig.New(t), name) }

// machineIn shows how the relay stood, if the test fails.
func machineIn(t rig.T, w *rig.World, name string) *Machine {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the relay of %s: %+v, with the faults %+v", name, nats.In(StateDir(w)).RelayState().Read(), faultlog.Read(StateDir(w)))
		}
	})
	return &Machine{World: w, Name: name}
}

// Machine links a new world.
func (h *Hub) Machine(name string) *Machine {
	w := rig.New(h.t)
	return h.Link(name, w, w.Cable(h.Address))
}

// Link links a world that reaches the hub by a cable.
func (h *Hub) Link(name string, w *rig.World, cable *rig.Cable) *Machine {
	h.t.Helper()
	invite := h.Run(host.Product, "hub", "invite", name, "--address", cable.Address)
	if out := w.Try(invite, host.Product, "link", "-"); out.Status != 0 {
		h.t.Fatalf("linking %s: %+v", name, out)
	}
	m := machineIn(h.t, w, name)
	m.Cable = cable
	return m
}

// LiftHopLimit lets what is started from now on exchange thousands of messages.
func (m *Machine) LiftHopLimit() { m.World = m.With("AGENT_INTERCOM_MAX_HOPS=1000000") }

// Relays has the process id of the machine's relay, if one runs.
func (m *Machine) Relays() []int { return m.Pids(" " + string(nats.Serve) + " " + StateDir(m.World)) }

// KillRelay kills the machine's relay with SIGKILL, if one runs.
func (m *Machine) KillRelay() {
	for _, pid := range m.Relays() {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended by itself.
	}
}
