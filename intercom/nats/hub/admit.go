package hub

import (
	"context"
	"encoding/base64"
	"errors"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"agent-intercom/intercom/nats/wire"
)

// maxConnections is how many a machine may have. A new one displaces the oldest, which is usually dead.
const maxConnections = 4

// Check admits a client that proves it has a machine's key. A new key is enrolled if the client also has an invite's secret.
// The server calls it for each connection.
func (h *hub) Check(client server.ClientAuthentication) bool {
	claims := client.GetOpts()
	if client.Kind() != server.CLIENT || !signed(claims.Nkey, client.GetNonce(), claims.Sig) {
		return false
	}
	if claims.Nkey == h.ownKey {
		client.RegisterUser(&server.User{Account: h.shared})
		return true
	}
	select {
	case <-h.ready:
	case <-time.After(startPatience):
		return false
	}
	err := h.admit(client)
	if errors.Is(err, errUnknownKey) && claims.Token != "" {
		if err = h.enrol(claims.Token, claims.Nkey); err == nil {
			err = h.admit(client)
		}
	}
	if err != nil {
		h.log.Printf("refused %s: %v", client.RemoteAddress(), err)
	}
	return err == nil
}

func signed(key string, nonce []byte, signature string) bool {
	public, err := nkeys.FromPublicKey(key)
	if err != nil {
		return false
	}
	raw, err := base64.RawURLEncoding.DecodeString(signature)
	return err == nil && len(nonce) > 0 && public.Verify(nonce, raw) == nil
}

func (h *hub) enrol(secret, key string) error {
	if err := h.folder.Enrol(secret, key); err != nil {
		return err
	}
	return h.refresh(context.Background())
}

var errUnknownKey = errors.New("no linked machine has its key")

// admit puts a client in its machine's account. It holds the mutex throughout, so that a revocation finds the connection.
func (h *hub) admit(client server.ClientAuthentication) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range h.machines {
		if m.Key != client.GetOpts().Nkey {
			continue
		}
		if time.Now().Before(m.barredUntil) {
			return errors.New(m.Name + " has just gone over the rate limit")
		}
		open := h.connections(m.Name)
		h.disconnect(open[:max(0, len(open)+1-maxConnections)])
		allowed := wire.PermissionsOf(m.Name)
		client.RegisterUser(&server.User{Username: m.Name, Account: m.account, Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: allowed.Publish},
			Subscribe: &server.SubjectPermission{Allow: allowed.Subscribe},
		}})
		return nil
	}
	return errUnknownKey
}

// connections lists a machine's open connections, oldest first.
func (h *hub) connections(machine string) []*server.ConnInfo {
	open, err := h.server.Connz(&server.ConnzOptions{Account: accountName(machine)})
	if err != nil {
		h.log.Printf("listing the connections of %s: %v", machine, err)
		return nil
	}
	return open.Conns
}

func (h *hub) disconnect(connections []*server.ConnInfo) {
	for _, c := range connections {
		_ = h.server.DisconnectClientByID(c.Cid) // It fails only if the connection has closed by itself.
	}
}
