package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// startIsolated starts cmd in a new network namespace. The function that it returns ends every
// process in there, all of which descend from cmd.
func startIsolated(cmd *exec.Cmd) (endLeftovers func(), err error) {
	cmd.SysProcAttr = newNetwork()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	runtime.LockOSThread() // Pdeathsig follows the thread
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot make a network namespace, which needs root or unprivileged user namespaces: %w", err)
	}
	// While it is open, no other namespace can get the same number.
	network, err := os.Open(networkOf(cmd.Process.Pid))
	if err != nil {
		return nil, err
	}
	return func() {
		defer network.Close()
		ours, err := network.Stat()
		if err != nil {
			return
		}
		end(func() []int {
			return processes(func(pid int) bool {
				theirs, err := os.Stat(networkOf(pid))
				return err == nil && os.SameFile(ours, theirs)
			})
		})
	}, nil
}

// newNetwork gives a process a network namespace, and the capability to raise its loopback.
func newNetwork() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		attributes.Cloneflags |= syscall.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	return attributes
}

// ordinaryUser gives root another number in a user namespace, and so no capabilities.
func ordinaryUser() *syscall.SysProcAttr {
	if os.Getuid() != 0 {
		return nil
	}
	user := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: user, GidMappings: user}
}

func networkOf(pid int) string { return fmt.Sprintf("/proc/%d/ns/net", pid) }

// raiseLoopback turns loopback on, then starts the process again without the capability that this
// took: bubblewrap refuses to run for an ordinary user who has one.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	if err := unix.IoctlIfreq(socket, unix.SIOCGIFFLAGS, loopback); err != nil || loopback.Uint16()&unix.IFF_UP != 0 {
		return err
	}
	loopback.SetUint16(loopback.Uint16() | unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil || os.Getuid() == 0 {
		return err
	}
	runtime.LockOSThread() // capabilities belong to a thread
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}

// Pids returns the live processes of this world whose command line, joined by spaces, contains text.
// A process belongs to the world whose folder its environment names.
func (w *World) Pids(text string) []int {
	return processes(func(pid int) bool {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // empty once it has exited
		if !bytes.Contains(environment, []byte("HOME="+w.Root+"/")) {
			return false
		}
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return strings.Contains(strings.ReplaceAll(string(command), "\x00", " "), text)
	})
}

func processes(match func(pid int) bool) []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return !match(pid) })
}
