package inside

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/internal/expect"
)

// No sandbox is around this probe, so it must find each socket open.
func TestProbeFindsOpenSockets(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("long", 30), "own.sock")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	probe := Probe{Socket: path, CoveredSockets: []string{path}}
	expect.Equal(t, "breaches", probe.run(), nil)

	address, dir, err := SocketAddress(path)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	listener, err := net.Listen("unix", address)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	expect.Equal(t, "breaches", probe.run(), []string{"reach the socket " + path, "reach a socket file outside"})
}
