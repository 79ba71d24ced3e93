package relay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/atomicfile"
)

// Link links this machine, and stores the link only once the server has accepted it. A machine that is linked can be
// linked again under the same name, and keeps the mail that waits.
func Link(ctx context.Context, folder nats.Folder, request nats.LinkRequest) error {
	if folder.Unlinking() {
		return errors.New("an unlink was cut short; unlink this machine again before you link it")
	}
	link := request.Link
	earlier, err := folder.Read()
	if err == nil && earlier.Machine != link.Machine {
		return fmt.Errorf("this machine is linked as %s; unlink it before you link it as %s", earlier.Machine, link.Machine)
	}
	if request.Secret != "" {
		link.NKey, err = useInvite(folder, link, request.Secret)
	} else {
		mustBeFree := earlier.Address() != link.Address() && !request.TakeOver
		err = joinCluster(ctx, folder, link, mustBeFree)
	}
	if err != nil {
		return err
	}
	if err := folder.Write(link); err != nil {
		return err
	}
	if err := folder.RelayState().Update(func(state *nats.RelayState) { state.Error = "" }); err != nil {
		return err
	}
	return removeKeys(folder, link.NKey)
}

// useInvite enrols a new key at the hub, and returns the name of its file. That is named after the invite and written
// first, so a second try works even if the first used up the invite and was then cut short.
func useInvite(folder nats.Folder, link nats.Link, secret string) (keyFile string, err error) {
	link.NKey = register.Digest([]byte(secret))[:12] + ".key"
	if err := makeKey(folder.File(link.NKey)); err != nil {
		return "", err
	}
	conn, err := Dial(folder, link, natsgo.Token(secret))
	if errors.Is(err, natsgo.ErrAuthorization) {
		return "", fmt.Errorf("the hub at %s refuses the invite: it is used, revoked or expired; make a new one there", link.Address())
	}
	if err != nil {
		return "", err
	}
	conn.Close()
	return link.NKey, nil
}

// makeKey leaves a key that is already there.
func makeKey(path string) error {
	key, err := nkeys.CreateUser()
	if err != nil {
		return err
	}
	seed, err := key.Seed()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(path, seed, atomicfile.Options{Exclusive: true}); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// madeKey matches the name that useInvite gives a key. A user may keep other keys in the folder.
var madeKey = regexp.MustCompile(`^[0-9a-f]{12}\.key$`)

// removeKeys deletes the keys that useInvite made, except one.
func removeKeys(folder nats.Folder, except string) error {
	entries, err := os.ReadDir(string(folder))
	for _, entry := range entries {
		if madeKey.MatchString(entry.Name()) && folder.File(entry.Name()) != folder.File(except) {
			err = errors.Join(err, os.Remove(folder.File(entry.Name())))
		}
	}
	return err
}

// joinCluster proves that the credentials work, and makes the machine's streams if they are missing.
func joinCluster(ctx context.Context, folder nats.Folder, link nats.Link, mustBeFree bool) error {
	c, err := connect(ctx, folder, link)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.publishMakingStreams(wire.MailSubject(link.Machine, link.Machine), nil); err != nil && !isMailboxFull(err) {
		return err
	}
	if !mustBeFree {
		return nil
	}
	roster, err := c.request(wire.LastRoster(link.Machine), 0)
	if err == nil && len(roster.Data) > 0 {
		return nats.ErrNameTaken
	}
	return err
}

// Prepare makes another machine's streams on a cluster, and returns the permissions that its user needs there.
func Prepare(ctx context.Context, folder nats.Folder, link nats.Link) (wire.Permissions, error) {
	c, err := connect(ctx, folder, link)
	if err != nil {
		return wire.Permissions{}, err
	}
	defer c.close()
	return wire.PermissionsOf(link.Machine), c.makeStreams()
}

// Check connects beside the relay, and times a round trip to the server's disk.
func Check(ctx context.Context, folder nats.Folder) (status nats.Status, err error) {
	link, err := folder.Read()
	if err != nil {
		return status, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 3*dialPatience, fmt.Errorf("%s does not answer", link.Address()))
	defer cancel()
	c, err := connect(ctx, folder, link)
	if err != nil {
		return status, err
	}
	defer c.close()
	if status.RoundTrip, err = c.roundTrip(); err != nil {
		return status, err
	}
	online, err := c.online()
	status.Online = slices.DeleteFunc(online, func(name string) bool { return name == link.Machine })
	return status, err
}

// roundTrip times an empty batch to the machine's own mailbox, which the server acknowledges once it has stored it.
func (c *connection) roundTrip() (time.Duration, error) {
	start := time.Now()
	err := c.publish(wire.MailSubject(c.link.Machine, c.link.Machine), nil)
	if isMailboxFull(err) { // No relay has fetched the earlier ones. It is an answer all the same.
		err = nil
	}
	return time.Since(start), err
}
