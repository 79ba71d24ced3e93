package doctor

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

const standIn = "stand-in"

func roundTrip(ctx context.Context) check.Finding {
	const name check.Name = "round trip"
	dir, err := os.MkdirTemp("", host.Product+"-doctor")
	if err != nil {
		return name.Fail("no scratch folder: "+err.Error(), "export TMPDIR=/tmp")
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, check.Patience)
	t := trip{ctx: ctx, dir: dir}
	woken, answered, err := t.run()
	cancel()
	for _, child := range t.children {
		_ = child.Wait() // It was killed.
	}
	if err != nil {
		return failure(name, err, check.Reinstall)
	}
	return name.OK(fmt.Sprintf("send to wake %.1f ms, to reply %.1f ms", woken.Seconds()*1000, answered.Seconds()*1000))
}

// trip does what a host would: it runs the installed server and monitor, and answers when it is woken.
type trip struct {
	ctx      context.Context
	dir      string
	children []*exec.Cmd
}

func (t *trip) run() (woken, answered time.Duration, err error) {
	store, err := intercom.Open(t.ctx, t.dir)
	if err != nil {
		return 0, 0, err
	}
	defer store.Close()
	asker, err := store.JoinShell("doctor", "", t.dir)
	if err != nil {
		return 0, 0, err
	}
	server, err := t.server()
	if err != nil {
		return 0, 0, fmt.Errorf("the server does not start: %w", err)
	}
	noticed, err := t.monitor(store)
	if err != nil {
		return 0, 0, fmt.Errorf("the monitor does not start: %w", err)
	}

	start := time.Now()
	asked, err := asker.Send(intercom.Draft{To: standIn, Text: "Are you there?", ExpectsReply: true})
	if err != nil {
		return 0, 0, fmt.Errorf("the send fails: %w", err)
	}
	if !<-noticed {
		return 0, 0, errors.New("the monitor gives no notice")
	}
	woken = time.Since(start)
	err = server.request("tools/call", fmt.Sprintf(`{"name":"intercom_reply","arguments":{"askId":%q,"message":"Yes"}}`, asked[0].ID))
	mail, _, readErr := asker.Pending(t.ctx, intercom.Reading{})
	if err != nil || readErr != nil || len(mail) != 1 {
		return 0, 0, errors.Join(errors.New("the reply does not arrive"), err, readErr)
	}
	return woken, time.Since(start), nil
}

func (t *trip) start(program string, args ...string) (io.WriteCloser, io.Reader, error) {
	cmd := exec.CommandContext(t.ctx, host.Program(program), args...)
	cmd.Env = []string{"HOME=" + t.dir, "AGENT_INTERCOM_HOME=" + t.dir, "AGENT_INTERCOM_SESSION_ID=" + standIn}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr, cmd.Start())
	if err == nil {
		t.children = append(t.children, cmd)
	}
	return in, out, err
}

// server is an MCP server's standard streams. The shell program links no MCP library, which would slow its every start.
type server struct {
	in  io.Writer
	out *json.Decoder
}

func (t *trip) server() (server, error) {
	in, out, err := t.start(host.Product, "mcp", "--tools", "intercom")
	if err != nil {
		return server{}, err
	}
	s := server{in, json.NewDecoder(out)}
	return s, s.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"doctor","version":"1"}}`)
}

// request waits for the response. A server sends nothing else to a client that asks for no progress.
func (s server) request(method, params string) error {
	if _, err := fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params); err != nil {
		return err
	}
	var response struct{ Error *struct{ Message string } }
	if err := s.out.Decode(&response); err != nil {
		return err
	}
	if response.Error != nil {
		return errors.New(response.Error.Message)
	}
	return nil
}

// monitor returns once a sender would be told that the stand-in is being woken. The channel says whether it gave a notice.
func (t *trip) monitor(store *intercom.Store) (<-chan bool, error) {
	_, out, err := t.start(host.WakeProgram, "monitor", standIn)
	if err != nil {
		return nil, err
	}
	noticed := make(chan bool, 1)
	go func() { noticed <- bufio.NewScanner(out).Scan() }()
	return noticed, store.Watcher().Until(t.ctx, func(next *presence.Next) (bool, error) {
		if len(noticed) > 0 {
			return false, errors.New("it ends or speaks before there is mail")
		}
		next.After(10 * time.Millisecond)
		peers, err := store.Peers("", false)
		return slices.ContainsFunc(peers, func(p intercom.Peer) bool { return p.Route == presence.Monitor }), err
	})
}
