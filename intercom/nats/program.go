package nats

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/lock"
	"agent-intercom/internal/program"
)

// The two programs that link NATS. Each is built when it is first needed.
const (
	RelayProgram = "agent-intercom-relay"
	HubProgram   = "agent-intercom-hub"
)

// Verb is the relay program's first argument. The second is the state folder.
type Verb string

// The verbs. All but Serve read a LinkRequest from stdin, print their result as JSON, and end.
const (
	Serve   Verb = "relay"
	Connect Verb = "link"
	Prepare Verb = "prepare"
	Check   Verb = "check"
	Leave   Verb = "unlink"
)

// ErrNameTaken means that another machine is linked to the cluster under the name.
var ErrNameTaken = errors.New("another machine has that name on the cluster")

// LinkRequest is a link to be made. It goes by stdin, since other users can read a command line.
type LinkRequest struct {
	Link Link `json:"link"`
	// Secret is that of a hub's invite. It is empty for a cluster.
	Secret string `json:"secret,omitempty"`
	// TakeOver lets this machine have a name that another has had on the cluster.
	TakeOver bool `json:"takeOver,omitempty"`
}

// Status is the result of Check.
type Status struct {
	RoundTrip time.Duration `json:"roundTrip"`
	// Online names the other machines that are connected.
	Online []string `json:"online"`
}

// Departure is the result of Leave.
type Departure struct {
	// Announced means that the other machines have been told.
	Announced bool `json:"announced"`
}

// Ask has the relay program do one thing, and reads what it prints into result.
func (f Folder) Ask(ctx context.Context, verb Verb, request LinkRequest, result any) error {
	path, err := program.Find(ctx, RelayProgram)
	if err != nil {
		return err
	}
	input, err := json.Marshal(request)
	if err != nil {
		return err
	}
	var reason strings.Builder
	cmd := exec.CommandContext(ctx, path, string(verb), f.StateDir())
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &reason
	output, err := cmd.Output()
	said := strings.TrimSpace(reason.String())
	switch {
	case err == nil:
		return json.Unmarshal(output, result)
	case said == ErrNameTaken.Error():
		return ErrNameTaken
	case said != "":
		return errors.New(said)
	}
	return fmt.Errorf("%s failed: %w", RelayProgram, err)
}

// StartRelay starts the relay unless it runs or the machine is not linked, and does not wait for it.
// The relay inherits its lock as descriptor 3, so nobody starts a second while the first is starting or being built.
func (f Folder) StartRelay() error {
	if !f.Linked() || lock.Held(f.RelayLock()) {
		return nil
	}
	held, err := f.takeRelayLock()
	if errors.Is(err, lock.ErrHeld) {
		return nil
	}
	if err != nil {
		return err
	}
	defer held.Close()
	if err := f.RelayState().Update(func(state *RelayState) { state.Connected = false }); err != nil {
		return err
	}
	// The shell program turns into the relay, and builds that first after an update.
	shell, err := program.Beside(program.Shell)
	if err != nil {
		return err
	}
	cmd := exec.Command(shell, string(Serve), f.StateDir())
	cmd.Args[0] = RelayProgram // By this name a closing window knows to leave it running.
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = "/", []*os.File{held}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // The relay records its own faults.
	return nil
}

// takeRelayLock opens and locks RelayLock, or fails with lock.ErrHeld if a relay has it.
func (f Folder) takeRelayLock() (*os.File, error) {
	file, err := os.OpenFile(f.RelayLock(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := lock.TryFile(file, lock.Exclusive)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, lock.ErrHeld) || lock.Held(f.RelayLock()) {
			return nil, errors.Join(err, file.Close())
		}
		time.Sleep(time.Millisecond) // Another process held the lock for a moment, to test whether a relay has it.
	}
}

// RecordFailedStart keeps the reason why the relay could not be built or started, and then waits.
// The caller still has the relay's lock, so the wait keeps every session from trying again at once.
func (f Folder) RecordFailedStart(ctx context.Context, cause error) {
	faultlog.Record(f.StateDir(), "starting the relay", cause)
	_ = f.RelayState().Update(func(state *RelayState) { state.Error = cause.Error() }) // The fault log has it too.
	select {
	case <-time.After(20 * time.Second):
	case <-ctx.Done():
	}
}

// catchUp starts the relay if need be, and waits until it has fetched what waited for this machine.
// It gives up at once if the last try to connect failed, so that a dead hub delays nobody.
func (f Folder) catchUp(ctx context.Context) error {
	for {
		if err := f.StartRelay(); err != nil || !f.Linked() {
			return err
		}
		state := f.RelayState().Read()
		switch {
		case state.Connected:
			return nil
		case state.Error != "":
			return errors.New(state.Error)
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return errors.New("the relay has not connected yet")
		}
	}
}

// Examine times a round trip on a connection of its own, and then makes sure that the relay is connected too.
func (f Folder) Examine(ctx context.Context) (Status, error) {
	var status Status
	if err := f.Ask(ctx, Check, LinkRequest{}, &status); err != nil {
		return status, err
	}
	// The relay may still have the error of an earlier try, and tries again within this time.
	ctx, cancel := context.WithTimeout(ctx, 35*time.Second)
	defer cancel()
	for {
		if err := f.catchUp(ctx); err == nil || ctx.Err() != nil {
			return status, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
