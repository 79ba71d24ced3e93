// Package nats is the transport for mail between machines, as every program sees it. It only knows whether this machine
// is linked, and starts the relay, which is a program of its own. So this package must not import NATS.
package nats

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/atomicfile"
)

// ErrNotLinked means that this machine has no link.
var ErrNotLinked = errors.New("this machine is not linked")

// Folder holds a machine's link, its key, and what its relay tells other processes.
type Folder string

// In returns the link's folder in a state folder.
func In(stateDir string) Folder { return Folder(filepath.Join(stateDir, "link")) }

// StateDir is the state folder that holds f.
func (f Folder) StateDir() string { return filepath.Dir(string(f)) }

// File returns a path in the folder. An absolute name is returned as it is.
func (f Folder) File(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(string(f), name)
}

// Path is the file that holds the Link. The machine is linked while it exists.
func (f Folder) Path() string { return f.File("link.json") }

// RelayLock is held by the relay, from before it starts.
func (f Folder) RelayLock() string { return f.File("relay.lock") }

// UsersLock is shared by the processes that need the relay.
func (f Folder) UsersLock() string { return f.File("users.lock") }

// RelayState is written by the relay. It is out of date unless RelayLock is held.
func (f Folder) RelayState() presence.Record[RelayState] {
	return presence.Record[RelayState](f.File("relay.json"))
}

// RelayState is how the relay's connection stands.
type RelayState struct {
	// Connected means that the relay has fetched what waited for this machine, and now follows changes.
	Connected bool `json:"connected"`
	// Error is why the last connection failed or ended.
	Error string `json:"error,omitempty"`
}

// Link is how a machine reaches its hub or cluster. It is secret, since a server's URL may hold a password.
type Link struct {
	Machine string   `json:"machine"`
	Servers []string `json:"servers"`
	// Pin is the digest of a hub's public key. It is empty for a cluster, whose certificate is checked in the usual way.
	Pin string `json:"pin,omitempty"`
	// The rest are files, each optional. A relative path is in the Folder.
	NKey    string `json:"nkey,omitempty"`
	Creds   string `json:"creds,omitempty"`
	TLSCA   string `json:"tlsca,omitempty"`
	TLSCert string `json:"tlscert,omitempty"`
	TLSKey  string `json:"tlskey,omitempty"`
}

// ToHub reports whether the link is to a hub, and not to a team's cluster.
func (l Link) ToHub() bool { return l.Pin != "" }

// Linked reports whether the machine has a link.
func (f Folder) Linked() bool {
	_, err := os.Stat(f.Path())
	return err == nil
}

// formerPath holds the link from the start of an unlink to its end, so that one that was cut short can be finished.
func (f Folder) formerPath() string { return f.File("unlinking.json") }

// Unlinking reports whether an unlink has begun and not ended.
func (f Folder) Unlinking() bool {
	_, err := os.Stat(f.formerPath())
	return err == nil
}

// BeginUnlink leaves the machine not linked, and returns the link that it had. That is empty if its file is damaged.
func (f Folder) BeginUnlink() (Link, error) {
	if f.Linked() {
		if err := os.Rename(f.Path(), f.formerPath()); err != nil {
			return Link{}, err
		}
	}
	link, _ := readLink(f.formerPath()) // Unlinking is the remedy for a damaged link.
	return link, nil
}

// EndUnlink deletes what BeginUnlink has kept.
func (f Folder) EndUnlink() error { return os.Remove(f.formerPath()) }

// Read returns the link, or fails with ErrNotLinked.
func (f Folder) Read() (Link, error) { return readLink(f.Path()) }

func readLink(path string) (Link, error) {
	var link Link
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return link, ErrNotLinked
	}
	if err != nil {
		return link, err
	}
	if json.Unmarshal(data, &link) != nil || link.Machine == "" || len(link.Servers) == 0 {
		return Link{}, fmt.Errorf("%s is damaged; unlink this machine and link it again", path)
	}
	return link, nil
}

// Write stores the link.
func (f Folder) Write(link Link) error {
	data, err := json.MarshalIndent(link, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(f.Path(), data, atomicfile.Options{})
}

// Address names the link's servers without their credentials.
func (l Link) Address() string {
	var hosts []string
	for _, server := range l.Servers {
		if parsed, err := url.Parse(server); err == nil {
			hosts = append(hosts, parsed.Host)
		}
	}
	return strings.Join(hosts, ",")
}
