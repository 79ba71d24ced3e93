package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"net/url"
	"time"
)

// To put a credential into an HTTPS call, the proxy ends the worker's TLS itself. It signs the certificates with
// an authority that exists only in this process's memory, and that only the worker trusts.
type authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := certificateFor("Agent Intercom job")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(signed)
	return &authority{key, certificate}, err
}

func certificateFor(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(0, 6, 0)}
}

func (a *authority) issue(name string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := certificateFor(name)
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

// Authority is the certificate that the worker must trust, as PEM. It is empty if no endpoint uses HTTPS.
func (p *Proxy) Authority() []byte {
	if p.authority == nil {
		return nil
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.authority.certificate.Raw})
}

// intercept answers a CONNECT to an endpoint by posing as its server.
func (p *Proxy) intercept(w http.ResponseWriter, target *url.URL) {
	certificate, err := p.authority.issue(target.Hostname())
	if err != nil {
		answer(w, http.StatusInternalServerError, err.Error())
		return
	}
	conn, err := acceptTunnel(w)
	if err != nil {
		return
	}
	host := target.Host
	if target.Port() == "443" {
		host = host[:len(host)-len(":443")]
	}
	listener := &oneConnection{conn: tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}}), address: conn.LocalAddr()}
	p.serve(listener, func(w http.ResponseWriter, r *http.Request) {
		r.URL.Scheme, r.URL.Host = target.Scheme, host
		p.callEndpoint(w, r)
	})
}

// oneConnection is a listener that hands out one connection and then ends. A server goes on serving that connection.
type oneConnection struct {
	conn    net.Conn
	address net.Addr
}

func (l *oneConnection) Accept() (net.Conn, error) {
	conn := l.conn
	if conn == nil {
		return nil, net.ErrClosed
	}
	l.conn = nil
	return conn, nil
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return l.address }
