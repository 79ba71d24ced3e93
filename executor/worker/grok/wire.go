package grok

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/worker"
)

// maxLine bounds one message from Grok. Only a notice that quotes a large file or prompt is longer.
const maxLine = 2 << 20

// hangUpDelay is how long after a failed write the end of Grok's output may come.
const hangUpDelay = 100 * time.Millisecond

// connect speaks ACP with the process. The SDK queues notifications without holding the sender back,
// and hangs up on a burst or on a long line. So they are handled here as they are read, and it gets the rest.
func (s *Session) connect() {
	rest, forward := io.Pipe()
	s.conn = acp.NewConnection(s.serve, s.stdin, rest)
	s.conn.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		defer close(s.drained)
		forward.CloseWithError(splitMessages(s.stdout, forward, s.notified))
	}()
}

// splitMessages hands each notification to notified, in order, and writes all other lines to forward.
func splitMessages(r io.Reader, forward io.Writer, notified func(method string, params json.RawMessage)) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) { // Few lines are long, so none is given room beforehand.
			line = bytes.Clone(line)
			for errors.Is(err, bufio.ErrBufferFull) && len(line) < maxLine {
				var more []byte
				more, err = lines.ReadSlice('\n')
				line = append(line, more...)
			}
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			if !bytes.HasPrefix(line, []byte(`{"jsonrpc":"2.0","method"`)) {
				return errors.New("a request or reply from Grok is too long")
			}
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = lines.ReadSlice('\n')
			}
			continue
		}
		if err != nil {
			return err
		}
		var message struct {
			ID     json.RawMessage `json:"id"`
			Method string          `json:"method"`
			Params json.RawMessage `json:"params"`
		}
		if json.Unmarshal(line, &message) != nil {
			continue
		}
		if message.ID == nil {
			notified(message.Method, message.Params)
		} else if _, err := forward.Write(line); err != nil {
			return err
		}
	}
}

// call makes a request. Its error is a *Failure, or the cause of ctx's end.
func call[Result any](ctx context.Context, s *Session, method string, params any) (Result, error) {
	result, err := acp.SendRequest[Result](s.conn, ctx, method, params)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	}
	// The SDK reports a lost connection in the form of an error reply.
	reply, ok := errors.AsType[*acp.RequestError](err)
	select {
	case <-s.conn.Done():
		return result, s.whyGone()
	case <-time.After(hangUpDelay):
	}
	if !ok {
		return result, fail(worker.Other, err.Error())
	}
	return result, classify(reply)
}

// extension calls one of Grok's own methods, which wrap their result or error once more.
func extension[Result any](ctx context.Context, s *Session, method string, params any) (Result, error) {
	reply, err := call[struct {
		Result Result          `json:"result"`
		Error  json.RawMessage `json:"error"`
	}](ctx, s, "_x.ai/"+method, params)
	if err == nil && len(reply.Error) > 0 && string(reply.Error) != "null" {
		err = fail(worker.Other, string(reply.Error))
	}
	return reply.Result, err
}

// ignored stands for a result that is not read.
type ignored struct{}

type sessionRef struct {
	SessionID string `json:"sessionId"`
}
