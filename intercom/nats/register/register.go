// Package register is a hub's list of machines, and the invites that add to it. The list is a file, so it can be
// changed whether or not the hub runs, and by a program that does not link NATS.
package register

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agent-intercom/internal/atomicfile"
	"agent-intercom/internal/lock"
)

// MaxMachines bounds a hub's machines, and with them its disk.
const MaxMachines = 200

// The ways in which a change is refused.
var (
	ErrNoHub    = errors.New("no hub has run in this state folder")
	ErrLinked   = errors.New("a machine of that name is linked already")
	ErrUnknown  = errors.New("the hub has no machine of that name")
	ErrFull     = fmt.Errorf("the hub has %d machines, which is the limit", MaxMachines)
	ErrNoInvite = errors.New("the invite is used, revoked or expired")
)

// Folder holds a hub's register, certificate and streams.
type Folder string

// In returns the hub's folder in a state folder.
func In(stateDir string) Folder { return Folder(filepath.Join(stateDir, "hub")) }

// File returns a path in the folder.
func (f Folder) File(name string) string { return filepath.Join(string(f), name) }

// Path is the register's file.
func (f Folder) Path() string { return f.File("register.json") }

// Running is the lock that a running hub holds.
func (f Folder) Running() string { return f.File("running.lock") }

// Register is what a hub knows of itself and its machines. It holds no secret.
type Register struct {
	// Address and Pin go into invites. The hub writes them each time it starts.
	Address  string    `json:"address"`
	Pin      string    `json:"pin"`
	Machines []Machine `json:"machines"`
}

// Machine is one that is invited or linked.
type Machine struct {
	Name string `json:"name"`
	// Invite is the Digest of the invite's secret. It also tells the machine from an earlier one of its name.
	Invite  string    `json:"invite"`
	Expires time.Time `json:"expires"`
	// Key is the machine's public key, once it has used its invite.
	Key string `json:"key,omitempty"`
}

// Read returns the register, or fails with ErrNoHub.
func (f Folder) Read() (Register, error) {
	var register Register
	data, err := os.ReadFile(f.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return register, ErrNoHub
	}
	if err != nil {
		return register, err
	}
	if err := json.Unmarshal(data, &register); err != nil {
		return register, fmt.Errorf("%s is damaged (%w); restore it, or delete it and invite the machines again", f.Path(), err)
	}
	return register, nil
}

// Announce records where the hub can be reached, and makes the register if there is none.
func (f Folder) Announce(address, pin string) error {
	return f.update(func(r *Register) error {
		r.Address, r.Pin = address, pin
		return nil
	})
}

// Invite lets a machine link until the lifetime is over. It replaces an unused invite of that name.
// An empty address means the one that the hub announced.
func (f Folder) Invite(name, address string, lifetime time.Duration) (Invite, error) {
	if err := CheckName(name); err != nil {
		return Invite{}, err
	}
	known, err := f.Read()
	if err != nil {
		return Invite{}, err
	}
	invite := Invite{Machine: name, Address: cmp.Or(address, known.Address), Pin: known.Pin, Secret: rand.Text()}
	if err := CheckAddress(invite.Address); err != nil {
		return Invite{}, err
	}
	return invite, f.update(func(r *Register) error {
		r.Machines = slices.DeleteFunc(r.Machines, func(m Machine) bool { return m.Key == "" && (m.Name == name || m.Expired()) })
		if r.index(name) >= 0 {
			return ErrLinked
		}
		if len(r.Machines) >= MaxMachines {
			return ErrFull
		}
		r.Machines = append(r.Machines, Machine{Name: name, Invite: Digest([]byte(invite.Secret)), Expires: time.Now().Add(lifetime)})
		return nil
	})
}

// Enrol uses up the invite with this secret, and gives its machine the key.
func (f Folder) Enrol(secret, key string) error {
	return f.update(func(r *Register) error {
		for i, m := range r.Machines {
			if m.Invite == Digest([]byte(secret)) && m.Key == "" && !m.Expired() {
				r.Machines[i].Key = key
				return nil
			}
		}
		return ErrNoInvite
	})
}

// Revoke removes a machine or its invite.
func (f Folder) Revoke(name string) error {
	if _, err := f.Read(); err != nil {
		return err
	}
	return f.update(func(r *Register) error {
		i := r.index(name)
		if i < 0 {
			return ErrUnknown
		}
		r.Machines = slices.Delete(r.Machines, i, i+1)
		return nil
	})
}

// Expired reports whether the machine's invite is too old to be used.
func (m Machine) Expired() bool { return time.Now().After(m.Expires) }

// Connected is the lock that the hub holds while a machine's relay is connected.
func (f Folder) Connected(machine string) string {
	return f.File(filepath.Join("connected", machine+".lock"))
}

func (r *Register) index(name string) int {
	return slices.IndexFunc(r.Machines, func(m Machine) bool { return m.Name == name })
}

func (f Folder) update(change func(*Register) error) error {
	turn, err := lock.Wait(context.Background(), f.File("register.lock"), lock.Exclusive)
	if err != nil {
		return err
	}
	defer turn.Close()
	register, err := f.Read()
	if err != nil && !errors.Is(err, ErrNoHub) {
		return err
	}
	if err := change(&register); err != nil {
		return err
	}
	data, err := json.MarshalIndent(register, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(f.Path(), data, atomicfile.Options{})
}
