package rig

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// holderVariable makes a copy of this program hold a network namespace, and names the addresses to listen on there.
const holderVariable = "AGENT_INTERCOM_RIG_NETWORK"

func init() {
	if addresses, ok := os.LookupEnv(holderVariable); ok {
		if err := holdNetwork(strings.Fields(addresses)); err != nil {
			fmt.Fprintln(os.Stderr, "rig:", err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// Apart returns the same world as another machine: what it starts has a network namespace of its own. From there it
// reaches only the model and, through the cable, the given address of this process's loopback.
func (w *World) Apart(address string) (*World, *Cable) {
	w.t.Helper()
	model := strings.TrimPrefix(w.Model.URL, "http://")
	self, err := os.Executable()
	w.Check(err)
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	w.Check(err)
	ours, theirs := os.NewFile(uintptr(sockets[0]), "holder"), os.NewFile(uintptr(sockets[1]), "rig")
	holder := exec.Command(self)
	holder.Env = []string{holderVariable + "=" + model + " " + address}
	holder.Stdin, holder.Stderr, holder.SysProcAttr = theirs, os.Stderr, newNetwork()
	w.Check(errors.Join(holder.Start(), theirs.Close()))
	w.t.Cleanup(func() {
		_ = ours.Close()
		_ = holder.Wait() // It ends with its input.
	})

	w.connect(w.receiveListener(sockets[0]), model)
	apart := *w
	apart.enter = []string{w.find("nsenter"), "--target", strconv.Itoa(holder.Process.Pid), "--net"}
	if os.Getuid() != 0 {
		apart.enter = append(apart.enter, "--user", "--preserve-credentials")
	}
	return &apart, w.connect(w.receiveListener(sockets[0]), address)
}

// holdNetwork hands a listener on each address to the process at its stdin, and waits for that to close.
// A socket stays in the namespace where it was made, whoever uses it.
func holdNetwork(addresses []string) error {
	if err := raiseLoopback(); err != nil {
		return err
	}
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		file, err := listener.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		if err := syscall.Sendmsg(0, []byte{0}, syscall.UnixRights(int(file.Fd())), nil, 0); err != nil {
			return err
		}
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func (w *World) receiveListener(socket int) net.Listener {
	w.t.Helper()
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	w.Check(err)
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		w.t.Fatalf("the new network namespace gave no listener: %v", err)
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	w.Check(err)
	file := os.NewFile(uintptr(descriptors[0]), "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	w.Check(err)
	return listener
}
