// Package model is a scripted language model on loopback. It speaks OpenAI's chat completions and
// responses and Anthropic's messages to the hosts, for the tests, the benchmarks and the demo.
package model

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"agent-intercom/internal/host/grok"
)

// Server is a running model.
type Server struct {
	URL  string // without a path
	http http.Server

	mu      sync.Mutex
	scripts map[string]Script // by session; "" answers all the others
	log     []*Request
	grown   chan struct{} // closed and replaced when the log grows
}

// Start serves on a free port. Until it has a script, the model says "ok".
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), scripts: map[string]Script{"": Steps()}, grown: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handler(parseMessages, streamChat))
	mux.Handle("POST /v1/messages", s.handler(parseMessages, streamMessages))
	mux.Handle("POST /v1/responses", s.handler(parseResponses, streamResponses))
	s.http.Handler = mux
	go func() { _ = s.http.Serve(listener) }() // returns when closed
	return s, nil
}

// Close drops every connection, as a server that went down would.
func (s *Server) Close() error { return s.http.Close() }

// Script sets the script of every session that has none of its own.
func (s *Server) Script(script Script) { s.ScriptFor("", script) }

// ScriptFor sets the script of one session.
func (s *Server) ScriptFor(session string, script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[session] = script
}

// Log returns every request so far, side requests too, in the order of arrival.
func (s *Server) Log() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

// Requests returns the requests so far that meet every condition, side requests excepted.
func (s *Server) Requests(conditions ...func(*Request) bool) []*Request {
	return slices.DeleteFunc(s.Log(), func(r *Request) bool {
		return r.Side || slices.ContainsFunc(conditions, func(holds func(*Request) bool) bool { return !holds(r) })
	})
}

// Wait returns the first request, past or yet to come, that Requests would return.
func (s *Server) Wait(ctx context.Context, conditions ...func(*Request) bool) (*Request, error) {
	for {
		s.mu.Lock()
		grown := s.grown
		s.mu.Unlock()
		if found := s.Requests(conditions...); len(found) > 0 {
			return found[0], nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil, fmt.Errorf("the model got no such request: %w", ctx.Err())
		}
	}
}

func (s *Server) handler(parse func(*Request) error, stream func(io.Writer, *Request, Reply)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		r := &Request{At: time.Now(), Header: req.Header}
		r.Host, r.Session = sender(req)
		body, err := io.ReadAll(req.Body)
		if err == nil {
			r.Body = body
			err = parse(r)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Side = r.isSide()
		script := s.record(r)
		reply := script(r)
		select {
		case <-time.After(reply.Delay):
		case <-req.Context().Done():
			return
		}
		if reply.Status != 0 {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(reply.Status)
			fmt.Fprintf(w, `{"type":"error","error":{"type":"api_error","message":%s}}`, encode(reply.Text))
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		stream(w, r, reply)
	}
}

// record logs a request and returns the script that answers it.
func (s *Server) record(r *Request) Script {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, r)
	close(s.grown)
	s.grown = make(chan struct{})
	if r.Side {
		return answerSide
	}
	if script, ok := s.scripts[r.Session]; ok {
		return script
	}
	return s.scripts[""]
}

// Title is the automatic title of every session.
const Title = "Scripted session"

func answerSide(r *Request) Reply {
	if r.Offers("session_title") {
		return Call("session_title", Args{"session_title": Title})
	}
	if r.wantsJSON {
		return Say(encode(Args{"title": Title}))
	}
	if r.Has("summary") && r.Host == grok.Kind && !r.Has("dashboard line") { // Grok refuses to compact into a few words.
		return Say(strings.Repeat("The session has talked about a few things. ", 30))
	}
	return Say(Title)
}
