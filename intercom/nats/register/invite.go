package register

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

const (
	invitePrefix = "intercom1:"
	maxInvite    = 1024
	maxName      = 32
)

// ErrNotAnInvite means that a text is not the whole of an invite. It never quotes the text, which may hold a secret.
var ErrNotAnInvite = errors.New("that is not a whole invite, which starts with " + invitePrefix + " and is one line")

// Invite lets one machine enrol its key at a hub.
type Invite struct {
	Machine string
	// Address is the hub's HOST:PORT, and Pin the Digest of its certificate's public key.
	Address, Pin string
	Secret       string
}

// Encode returns the invite as one word that needs no quoting in a shell.
func (i Invite) Encode() string {
	body := strings.Join([]string{i.Machine, i.Address, i.Pin, i.Secret}, " ")
	return invitePrefix + base64.RawURLEncoding.EncodeToString([]byte(body+" "+checksum(body)))
}

// ParseInvite reads what Encode wrote. It accepts the line breaks, quotes and byte order mark that copying may add.
func ParseInvite(text string) (Invite, error) {
	if len(text) > maxInvite {
		return Invite{}, ErrNotAnInvite
	}
	word := strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), "")
	encoded, ok := strings.CutPrefix(strings.Trim(word, "`'\""), invitePrefix)
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	parts := strings.Split(string(decoded), " ")
	if !ok || err != nil || len(parts) != 5 || parts[4] != checksum(strings.Join(parts[:4], " ")) {
		return Invite{}, ErrNotAnInvite
	}
	invite := Invite{Machine: parts[0], Address: parts[1], Pin: parts[2], Secret: parts[3]}
	if CheckName(invite.Machine) != nil || CheckAddress(invite.Address) != nil || invite.Pin == "" {
		return Invite{}, ErrNotAnInvite
	}
	return invite, nil
}

// checksum tells an invite that was cut short or mistyped from one that the hub refuses.
func checksum(body string) string { return Digest([]byte(body))[:8] }

// Digest is the SHA-256 of data, in hexadecimal.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// CheckName refuses a name that could not be a machine's. A valid one is safe in a NATS subject, a file name and an address.
func CheckName(name string) error {
	if name == "broker" {
		return errors.New(`no machine can be called "broker", since name@broker is a peer of the local broker`)
	}
	if name == "" || len(name) > maxName || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("a machine's name is a small letter or digit and then up to %d more or -, which %.40q is not", maxName-1, name)
	}
	return nil
}

// CheckAddress refuses anything but one HOST:PORT that a machine could connect to.
func CheckAddress(address string) error {
	host, digits, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	odd := strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789-_.:")
	if err != nil || portErr != nil || host == "" || odd != "" || port == 0 {
		return fmt.Errorf("an address is HOST:PORT, which %.80q is not", address)
	}
	if net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("%s is only for listening; give the name or address by which the machine reaches the hub", host)
	}
	return nil
}
