// Package proxy is the one way out of a sandbox's network. It runs in the job's process.
// For commands it opens the hosts of an allow list. For the worker it passes the calls of its endpoints,
// and puts in the credentials, of which the worker has only placeholders.
package proxy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"
)

// Unreachable starts the message of the 502 that the proxy gives when a server cannot be reached.
const Unreachable = "cannot reach"

const maxRefused = 20

// Rules say what a proxy passes.
type Rules struct {
	// Hosts are open for any traffic. With AllHosts, all are but those of the Endpoints.
	Hosts     []Host
	AllHosts  bool
	Endpoints []Endpoint
	// ExtraRoots is a file of certificate authorities to trust besides the system's.
	ExtraRoots string
}

// Proxy is an HTTP proxy. It serves until the context that it was made with ends.
type Proxy struct {
	ctx       context.Context
	rules     Rules
	upstream  *upstream
	authority *authority

	mu      sync.Mutex
	refused []string
}

// New makes a proxy.
func New(ctx context.Context, rules Rules) (*Proxy, error) {
	p := &Proxy{ctx: ctx, rules: rules, upstream: newUpstream(rules.ExtraRoots)}
	context.AfterFunc(ctx, p.upstream.CloseIdleConnections)
	var err error
	if slices.ContainsFunc(rules.Endpoints, func(e Endpoint) bool { return e.URL.Scheme == "https" }) {
		p.authority, err = newAuthority()
	}
	return p, err
}

// Serve answers the connections of a listener, and closes it at the end.
func (p *Proxy) Serve(listener net.Listener) { p.serve(listener, p.handle) }

func (p *Proxy) serve(listener net.Listener, handler http.HandlerFunc) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return p.ctx },
	}
	context.AfterFunc(p.ctx, func() { server.Close() })
	_ = server.Serve(listener) // It ends with the listener.
}

// Forward joins each connection of a listener to a port of the user's loopback, whatever protocol it speaks.
func (p *Proxy) Forward(listener net.Listener, to Host) {
	context.AfterFunc(p.ctx, func() { listener.Close() })
	for {
		inner, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			outer, err := p.upstream.dialer.DialContext(p.ctx, "tcp", to.String())
			if err != nil {
				inner.Close()
				return
			}
			join(p.ctx, inner, outer)
		}()
	}
}

// TakeRefused returns the hosts that were refused since the last call, each as an allow list would name it.
func (p *Proxy) TakeRefused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused := p.refused
	p.refused = nil
	return refused
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	target := r.URL
	if r.Method == http.MethodConnect {
		target = &url.URL{Scheme: "https", Host: r.Host}
	}
	to := destination(withPort(target))
	isEndpoint := slices.ContainsFunc(p.rules.Endpoints, func(e Endpoint) bool { return e.serves(target) })
	switch {
	case !target.IsAbs():
		answer(w, http.StatusBadRequest, "this is a proxy; ask it for a whole URL")
	case isEndpoint && r.Method == http.MethodConnect:
		p.intercept(w, target)
	case isEndpoint:
		p.callEndpoint(w, r)
	case !p.rules.AllHosts && !allows(p.rules.Hosts, to):
		p.refuse(w, to)
	default:
		if !p.rules.AllHosts {
			r = r.WithContext(p.upstream.checkingName(r.Context(), target))
		}
		if r.Method == http.MethodConnect {
			p.tunnel(w, r)
		} else {
			relay(w, r, p.upstream)
		}
	}
}

func (p *Proxy) refuse(w http.ResponseWriter, to Host) {
	if to.Name != Localhost {
		to.Port = 0
	}
	if _, err := ParseHost(to.String()); err == nil { // Any other name could not be allowed, and is not fit to show.
		p.mu.Lock()
		if len(p.refused) < maxRefused && !slices.Contains(p.refused, to.String()) {
			p.refused = append(p.refused, to.String())
		}
		p.mu.Unlock()
	}
	answer(w, http.StatusForbidden, "the sandbox refused the host "+to.String())
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	outer, err := p.upstream.tunnel(r.Context(), r.Host)
	if err != nil {
		unreachable(w, r, err)
		return
	}
	inner, err := acceptTunnel(w)
	if err != nil {
		outer.Close()
		return
	}
	join(p.ctx, inner, outer)
}

// acceptTunnel answers a CONNECT request and takes over its connection.
func acceptTunnel(w http.ResponseWriter) (net.Conn, error) {
	conn, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		conn.Close()
		return nil, err
	}
	return bufferedConn{conn, io.MultiReader(io.LimitReader(buffers, int64(buffers.Reader.Buffered())), conn)}, nil
}

// relay passes a request on, and streams the response back.
func relay(w http.ResponseWriter, r *http.Request, transport http.RoundTripper) {
	_ = http.NewResponseController(w).EnableFullDuplex() // A server may answer before it has read the whole request.
	passer := httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorHandler: unreachable, ErrorLog: log.New(io.Discard, "", 0),
	}
	passer.ServeHTTP(w, r)
}

func unreachable(w http.ResponseWriter, r *http.Request, err error) {
	answer(w, http.StatusBadGateway, fmt.Sprintf("%s %s: %v", Unreachable, r.Host, err))
}

// answer gives an error of the proxy's own, in the form that a model's client shows to its user.
func answer(w http.ResponseWriter, status int, message string) {
	var body struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	body.Error.Message = message
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have gone.
}
