package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"
)

const dialTimeout = 30 * time.Second

// upstream is the way from the proxy to the outside: direct, or through the user's own proxy.
type upstream struct {
	*http.Transport
	dialer    net.Dialer
	userProxy func(*url.URL) (*url.URL, error)
}

// newUpstream follows the user's proxy variables. It trusts the system's certificate authorities, and those in the file extraRoots.
func newUpstream(extraRoots string) *upstream {
	config := httpproxy.FromEnvironment()
	all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	config.HTTPProxy, config.HTTPSProxy = cmp.Or(config.HTTPProxy, all), cmp.Or(config.HTTPSProxy, all)
	u := &upstream{dialer: net.Dialer{Timeout: dialTimeout, ControlContext: checkAddress}, userProxy: config.ProxyFunc()}
	u.Transport = &http.Transport{
		Proxy:       func(r *http.Request) (*url.URL, error) { return u.userProxy(r.URL) },
		DialContext: u.dialer.DialContext, TLSClientConfig: &tls.Config{}, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: dialTimeout, IdleConnTimeout: time.Minute, DisableCompression: true,
	}
	if certificates, err := os.ReadFile(extraRoots); err == nil {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM(certificates)
		u.TLSClientConfig.RootCAs = roots
	}
	return u
}

type checkedName struct{}

// checkingName makes a direct connection to a domain fail if the domain leads back to this machine or to its cloud's metadata service.
// Anybody's DNS can say that, so only the user's own hosts file is believed.
func (u *upstream) checkingName(ctx context.Context, target *url.URL) context.Context {
	name := canonical(target.Hostname())
	_, notAnAddress := netip.ParseAddr(name)
	if via, _ := u.userProxy(target); via != nil || notAnAddress == nil || name == Localhost {
		return ctx
	}
	return context.WithValue(ctx, checkedName{}, name)
}

func checkAddress(ctx context.Context, _, address string, _ syscall.RawConn) error {
	name, checked := ctx.Value(checkedName{}).(string)
	to, err := netip.ParseAddrPort(address)
	if !checked || err == nil && !isLocal(to.Addr()) && !to.Addr().IsLinkLocalUnicast() {
		return nil
	}
	hostsFile, _ := os.ReadFile("/etc/hosts")
	if slices.Contains(strings.Fields(strings.ToLower(string(hostsFile))), name) {
		return nil
	}
	return fmt.Errorf("%s leads to the local address %s, which must be allowed by that address", name, address)
}

// tunnel opens a connection to an address.
func (u *upstream) tunnel(ctx context.Context, address string) (net.Conn, error) {
	via, err := u.userProxy(&url.URL{Scheme: "https", Host: address})
	switch {
	case err != nil:
		return nil, err
	case via == nil:
		return u.dialer.DialContext(ctx, "tcp", address)
	case strings.HasPrefix(via.Scheme, "socks"):
		dialer, err := socks.FromURL(via, &u.dialer)
		if err != nil {
			return nil, err
		}
		return dialer.Dial("tcp", address)
	}
	conn, err := u.dialer.DialContext(ctx, "tcp", withPort(via))
	if err != nil {
		return nil, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname(), RootCAs: u.TLSClientConfig.RootCAs})
	}
	tunnel, err := connect(conn, via.User, address)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("your proxy %s: %w", via.Host, err)
	}
	return tunnel, nil
}

// connect asks the HTTP proxy on conn for a tunnel.
func connect(conn net.Conn, user *url.Userinfo, address string) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	silent := time.AfterFunc(dialTimeout, func() { conn.Close() })
	defer silent.Stop()
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	return bufferedConn{conn, reader}, nil
}

// withPort is a URL's address, with the port that its scheme implies.
func withPort(u *url.URL) string {
	implied := "80"
	if u.Scheme == "https" {
		implied = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), implied))
}

// bufferedConn is a connection of which some bytes have already been read into a buffer.
type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(data []byte) (int, error) { return c.reader.Read(data) }

func (c bufferedConn) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// join copies between two connections until both sides have finished, or ctx ends.
func join(ctx context.Context, a, b net.Conn) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	done := make(chan struct{})
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // However it ends, the other side learns of it by the close.
		_ = closeWrite(to)
	}
	go func() {
		defer close(done)
		pass(a, b)
	}()
	pass(b, a)
	<-done
}
