package hub

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"agent-intercom/intercom/nats/register"
	"agent-intercom/internal/atomicfile"
)

// loadCertificate returns the hub's certificate and key, which it makes on the first start.
func loadCertificate(folder register.Folder) (tls.Certificate, error) {
	path := folder.File("tls.pem")
	both, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if both, err = newCertificate(); err == nil {
			err = atomicfile.Write(path, both, atomicfile.Options{})
		}
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	certificate, err := tls.X509KeyPair(both, both)
	if err != nil {
		return certificate, fmt.Errorf("%s is damaged (%w); restore it, or delete it and link every machine again", path, err)
	}
	return certificate, nil
}

// newCertificate signs itself and never expires. Machines trust its key because their invites pin it.
func newCertificate() ([]byte, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "Agent Intercom hub"},
		NotAfter: time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	return slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), nil
}
