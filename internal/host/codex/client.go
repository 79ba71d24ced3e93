package codex

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"time"

	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
)

const callPatience = 30 * time.Second

var errDisconnected = errors.New("the connection to Codex has closed")

// refusal is an error that Codex gave as its answer, so the request had no effect.
type refusal struct{ Message string }

func (r *refusal) Error() string { return r.Message }

// transport carries whole JSON-RPC messages.
type transport interface {
	send([]byte) error
	receive() ([]byte, error)
}

// message is an answer or a notification.
type message struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *refusal
}

type request struct {
	ID     int    `json:"id,omitempty"`
	Method string `json:"method"`
	Params any    `json:"params,omitempty"`
}

// client speaks the protocol of Codex's app-server, until its context ends. It is for one goroutine.
type client struct {
	transport transport
	// incoming is closed when the connection is.
	incoming chan message
	// backlog holds the notifications that arrived during calls.
	backlog []message
	lastID  int
}

// daemonSocket is empty if no daemon runs. Codex's link to the socket is resolved, since its path may be too long for an address.
func daemonSocket() string {
	socket, _ := filepath.EvalSymlinks(filepath.Join(home(), "app-server-control", "app-server-control.sock"))
	return socket
}

// dialDaemon connects to the running daemon.
func dialDaemon(ctx context.Context) (*client, error) {
	conn, err := net.Dial("unix", daemonSocket())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	ws, err := upgrade(conn)
	if err != nil {
		return nil, err
	}
	return connect(ctx, ws)
}

// pipes is the transport of an app-server that we have started: one message to a line.
type pipes struct {
	in  io.Writer
	out *bufio.Reader
}

func (p pipes) send(message []byte) error {
	_, err := p.in.Write(append(message, '\n'))
	return err
}

func (p pipes) receive() ([]byte, error) { return p.out.ReadBytes('\n') }

// withOwnServer runs work against an app-server of its own, for questions about settings, which need no daemon.
func withOwnServer(ctx context.Context, work func(*client) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(ctx, "codex", "app-server")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	// The server ends with its input. A signal might reach only the script that npm wraps it in.
	cmd.Cancel, cmd.WaitDelay = in.Close, 2*time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	c, err := connect(ctx, pipes{in, bufio.NewReader(out)})
	if err == nil {
		err = work(c)
	}
	stop()
	_ = cmd.Wait() // It reports only that it was stopped.
	return err
}

func connect(ctx context.Context, t transport) (*client, error) {
	c := &client{transport: t, incoming: make(chan message)}
	go c.read(ctx)
	hello := fmt.Sprintf(`{"clientInfo":{"name":%q,"version":%q}}`, host.Product, version.Number)
	if err := c.call("initialize", json.RawMessage(hello), new(struct{})); err != nil {
		return nil, err
	}
	return c, c.send(request{Method: "initialized"})
}

func (c *client) read(ctx context.Context) {
	defer close(c.incoming)
	for {
		data, err := c.transport.receive()
		if err != nil {
			return
		}
		var m message
		if json.Unmarshal(data, &m) != nil {
			continue
		}
		select {
		case c.incoming <- m:
		case <-ctx.Done():
			return
		}
	}
}

func (c *client) send(r request) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return c.transport.send(data)
}

// call makes a request, and decodes its answer into result.
func (c *client) call(method string, params, result any) error {
	c.lastID++
	if err := c.send(request{c.lastID, method, params}); err != nil {
		return err
	}
	timeout := time.After(callPatience)
	for {
		select {
		case m, open := <-c.incoming:
			switch {
			case !open:
				return errDisconnected
			case m.Method != "":
				c.backlog = append(c.backlog, m)
			case m.ID != c.lastID: // This is the late answer to a call that timed out.
			case m.Error != nil:
				return fmt.Errorf("%s: %w", method, m.Error)
			default:
				return json.Unmarshal(m.Result, result)
			}
		case <-timeout:
			return fmt.Errorf("%s: Codex did not answer in %v", method, callPatience)
		}
	}
}
