// Package inside holds the two small programs that act within a sandbox, and the messages by which a job directs them.
// The init is the sandbox's first process: it probes the limits, starts commands and ends them.
// The mounter changes the mounts of a running sandbox.
//
// Any program that imports this package becomes one of the two when it is started with that one's name as its only argument.
// So a job runs its own executable, and both sides always speak the same protocol.
package inside

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

// The arguments that select a program.
const (
	InitArgument  = "sandbox-init"
	MountArgument = "sandbox-mount"
)

func init() {
	programs := map[string]func() error{InitArgument: runInit, MountArgument: runMounter}
	if len(os.Args) != 2 || programs[os.Args[1]] == nil {
		return
	}
	if err := programs[os.Args[1]](); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0) // In a build with the race detector, os.Exit would pause for a second, and the job with it.
}

// Setup is the job's first message to the init.
type Setup struct {
	// Listen are the addresses on which the job will accept connections from the sandbox.
	Listen []string
	// BlockSockets asks the kernel to refuse connections to the Unix sockets of outside processes, except those in OpenSockets.
	BlockSockets bool
	OpenSockets  []string
}

// Ready answers Setup. Its files are a listener for each address and, on Linux, the mount namespace.
type Ready struct {
	Error string
	// SocketsBlocked is false if the kernel cannot do what BlockSockets asks.
	SocketsBlocked bool
}

// Probe is the job's second message: what must fail inside if the limits hold. The answer lists what did not.
type Probe struct {
	Unreadable []string // files and folders that are empty or cannot be read
	Unwritable []string // files that cannot be written, and folders in which none can be made
	// Redacted gives, for each settings file, the file that it must read as if it can be read.
	Redacted map[string]string
	// CoveredSockets are the user's socket files, each of which must be an empty file here.
	CoveredSockets []string
	// Socket is a socket file of the job's, to which the kernel must refuse a connection.
	Socket   string
	Listener string // a TCP address outside, which cannot be reached
	NoRoute  bool   // no address beyond loopback can be reached
	Outsider int    // a process that cannot be signalled
}

// Command is every later message. Its files are a connection of its own, then the command's input, output and error output.
// The init sends an Exit on that connection, and kills the command early if the job shuts its side.
type Command struct {
	Args []string
	Env  []string
	Dir  string
}

// Exit says how a command ended. By then, all that it started has ended too.
type Exit struct {
	Code  int    // 128 plus the number of a signal that killed it
	Error string // why it could not be started
}

// maxFiles is the most that Linux passes in one message.
const maxFiles = 253

// Pair returns the two ends of a connection: one to use, and one to give to another process.
func Pair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock() // No child may start before both ends are marked close-on-exec.
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(ends[1]), "connection")
	ours, err := connection(os.NewFile(uintptr(ends[0]), "connection"))
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// connection turns one end of a Pair into a connection, and closes the file.
func connection(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.New("the connection to the job is not a Unix socket")
	}
	return unix, nil
}

// Send sends one message, and copies of the files with it.
func Send(conn *net.UnixConn, message any, files ...*os.File) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(descriptors...)
	}
	if _, _, err := conn.WriteMsgUnix(binary.BigEndian.AppendUint32(nil, uint32(len(data))), rights, nil); err != nil {
		return err
	}
	_, err = conn.Write(data)
	return err
}

// Receive reads one message and returns its files, which the caller must close.
func Receive(conn *net.UnixConn, message any) ([]*os.File, error) {
	size, rights := make([]byte, 4), make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsSize, _, _, err := conn.ReadMsgUnix(size, rights)
	if err != nil {
		return nil, err
	}
	if n < len(size) {
		return nil, io.ErrUnexpectedEOF
	}
	var files []*os.File
	controls, _ := syscall.ParseSocketControlMessage(rights[:rightsSize]) // The kernel wrote them.
	for _, control := range controls {
		descriptors, _ := syscall.ParseUnixRights(&control)
		for _, descriptor := range descriptors {
			files = append(files, os.NewFile(uintptr(descriptor), "received"))
		}
	}
	data, err := io.ReadAll(io.LimitReader(conn, int64(binary.BigEndian.Uint32(size))))
	if err == nil {
		err = json.Unmarshal(data, message)
	}
	if err != nil {
		CloseAll(files)
		return nil, err
	}
	return files, nil
}

// CloseAll closes the files of a message.
func CloseAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
