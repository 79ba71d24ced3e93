package proxy

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agent-intercom/internal/lazy"
)

// Localhost is the name by which a Host means the user's loopback.
const Localhost = "localhost"

// Host is one entry of an allow list.
type Host struct {
	// Name is a domain, an IP address, or "*." and a domain for all that is below it.
	Name string
	// Port is the only port that is allowed, or 0 for all.
	Port int
}

var domainPattern = lazy.Regexp(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// ParseHost reads a domain, *.domain or localhost:PORT. It also takes a port after a domain, an IP address, and a URL, of which only the host counts.
func ParseHost(text string) (Host, error) {
	name := strings.TrimSpace(text)
	if _, rest, isURL := strings.Cut(name, "://"); isURL {
		name, _, _ = strings.Cut(rest, "/")
	}
	var h Host
	if before, port, err := net.SplitHostPort(name); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return h, fmt.Errorf("the host %.100q has no valid port: give a number from 1 to 65535", text)
		}
		name, h.Port = before, int(number)
	}
	h.Name = canonical(name)
	if _, err := netip.ParseAddr(h.Name); err != nil && (len(h.Name) > 253 || !domainPattern().MatchString(h.Name)) {
		return h, fmt.Errorf("%.100q is not a host: write a domain such as pypi.org, *.example.com, or localhost:PORT", text)
	}
	if h.Name == Localhost && h.Port == 0 {
		return h, fmt.Errorf("%.100q would open every listener on this machine: name its port, as in localhost:5432", text)
	}
	return h, nil
}

func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// MarshalText gives the form that ParseHost reads.
func (h Host) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// canonical gives every spelling of a name, and every name of the loopback, one form.
func canonical(name string) string {
	name = strings.TrimSuffix(strings.ToLower(strings.Trim(name, "[]")), ".")
	if ip, err := netip.ParseAddr(name); err == nil && isLocal(ip) {
		return Localhost
	}
	return name
}

func isLocal(ip netip.Addr) bool { return ip.Unmap().IsLoopback() || ip.Unmap().IsUnspecified() }

// destination is the host of an address with a port.
func destination(address string) Host {
	name, port, _ := net.SplitHostPort(address) // A malformed address gives a host that nothing allows.
	number, _ := strconv.Atoi(port)
	return Host{canonical(name), number}
}

func allows(list []Host, to Host) bool {
	return slices.ContainsFunc(list, func(h Host) bool {
		suffix, wildcard := strings.CutPrefix(h.Name, "*")
		return (h.Port == 0 || h.Port == to.Port) && (h.Name == to.Name || wildcard && strings.HasSuffix(to.Name, suffix))
	})
}

// Allows reports whether a list opens some port of a host.
func Allows(list []Host, name string) bool {
	return slices.ContainsFunc(list, func(h Host) bool { return allows([]Host{h}, Host{canonical(name), h.Port}) })
}
