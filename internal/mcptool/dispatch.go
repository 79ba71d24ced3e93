package mcptool

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"agent-intercom/internal/excerpt"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	// readAhead is how many requests may queue behind an ordered call while pings and cancels are still read.
	readAhead = 64
	// maxRunning is how many calls run at once. Most of those that last are waits, which cost little.
	maxRunning = 500
)

// errCancelled is why a call's context ends when its client cancels it.
var errCancelled = errors.New("the client cancelled the call")

// dispatcher reads a client's messages. It runs initialize and the tool calls itself, because mcp-go would
// keep no order among them and would answer a cancelled one. All else goes to mcp-go's stdio server.
type dispatcher struct {
	*Server
	forward io.Writer
	cancels sync.Map // context.CancelCauseFunc by request id
	places  chan struct{}
	running sync.WaitGroup
}

// dispatch carries out the requests in their order, until the input or ctx ends.
func (d *dispatcher) dispatch(ctx context.Context, input *bufio.Reader) error {
	steps := make(chan func() error, readAhead)
	go d.plan(ctx, input, steps)
	for {
		select {
		case step := <-steps:
			if err := step(); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// plan makes a step of each line. It reads on while a step runs, so that a slow one can be cancelled and pings are answered.
func (d *dispatcher) plan(ctx context.Context, input *bufio.Reader, steps chan<- func() error) {
	for {
		line, size, readErr := readLine(input)
		ctx, crowded := ctx, size > maxValues && excerpt.CountValues(line) > maxValues
		if size <= MaxRequest && !crowded {
			ctx, line = liftArguments(ctx, line)
		}
		var head requestHead
		_ = json.Unmarshal(line, &head) // mcp-go answers what is malformed.
		if head.Method != mcp.MethodInitialize {
			d.adding.Wait()
		}
		if head.Method == mcp.MethodNotificationCancelled {
			if cancel, ok := d.cancels.Load(string(head.Params.RequestID)); ok {
				cancel.(context.CancelCauseFunc)(errCancelled)
			}
		}
		switch {
		case size > MaxRequest:
			steps <- func() error { return d.send(tooLarge(line, size)) }
		case crowded:
			steps <- func() error { return d.send(tooMany(head.ID)) }
		case head.Method == mcp.MethodPing:
			sendErr := d.send(d.HandleMessage(ctx, line))
			readErr = cmp.Or(sendErr, readErr)
		case head.Method == mcp.MethodInitialize, head.Method == mcp.MethodToolsCall && slices.Contains(d.ordered, head.Params.Name):
			steps <- d.call(ctx, head, line)
		case head.Method == mcp.MethodToolsCall:
			steps <- d.concurrently(d.call(ctx, head, line))
		case size > 0:
			steps <- func() error {
				_, err := d.forward.Write(line)
				return err
			}
		}
		if readErr != nil {
			steps <- func() error { return readErr }
			return
		}
	}
}

type requestHead struct {
	ID     json.RawMessage
	Method mcp.MCPMethod
	Params struct {
		Name      string
		RequestID json.RawMessage
		Meta      struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
}

// call returns the step that answers a request. The request can be cancelled from now on, and then gets no answer.
func (d *dispatcher) call(ctx context.Context, head requestHead, line []byte) func() error {
	ctx, cancel := context.WithCancelCause(ctx)
	d.cancels.Store(string(head.ID), cancel)
	cancelled := func() bool { return errors.Is(context.Cause(ctx), errCancelled) }
	return func() error {
		defer cancel(nil)
		defer d.cancels.Delete(string(head.ID))
		if cancelled() {
			return nil
		}
		reporting, stopProgress := withProgress(ctx, head.Params.Meta.ProgressToken, d.sendProgress)
		response := d.HandleMessage(reporting, line)
		stopProgress()
		if cancelled() {
			return nil
		}
		return d.send(response)
	}
}

// concurrently returns a step that starts step and does not wait for it.
func (d *dispatcher) concurrently(step func() error) func() error {
	return func() error {
		d.places <- struct{}{}
		d.running.Go(func() {
			_ = step() // A client that cannot be written to has gone, and its input ends too.
			<-d.places
		})
		return nil
	}
}

func (d *dispatcher) sendProgress(params mcp.ProgressNotificationParams) {
	type notification struct {
		JSONRPC string                         `json:"jsonrpc"`
		Method  mcp.MCPMethod                  `json:"method"`
		Params  mcp.ProgressNotificationParams `json:"params"`
	}
	_ = d.send(notification{mcp.JSONRPC_VERSION, mcp.MethodNotificationProgress, params}) // The answer will fail too.
}

// send shares the output with mcp-go. Each side writes a message in one call, and os.File serialises those.
func (d *dispatcher) send(message mcp.JSONRPCMessage) error {
	if message == nil {
		return nil
	}
	return json.NewEncoder(d.output).Encode(message)
}
