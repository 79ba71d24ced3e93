package grok

import (
	"context"
	"os/exec"
	"strings"
	"time"

	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
	grokhost "agent-intercom/internal/host/grok"
)

// Status is what Grok says of its login and models.
type Status struct {
	OK           bool     `json:"ok"`
	Message      string   `json:"message"` // if not OK, the cause and its remedy
	Bin          string   `json:"grokBin"`
	AuthPath     string   `json:"authPath"`
	Version      string   `json:"version,omitempty"`
	Models       []string `json:"models,omitempty"`
	DefaultModel string   `json:"defaultModel,omitempty"`
}

// Auth asks the user's own Grok whether it has a login or a key, and for its models. It calls no model.
func Auth(ctx context.Context) Status {
	status := Status{Bin: grokhost.Executable(), AuthPath: LoginPath()}
	if _, err := exec.LookPath(status.Bin); err != nil {
		status.Message = fail(worker.NotInstalled, "no program "+status.Bin).Error()
		return status
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	version := make(chan string, 1)
	go func() {
		text, _ := ask(ctx, status.Bin, "--version")
		version <- excerpt.Line(strings.TrimPrefix(text, "grok "), maxEventLine)
	}()
	listing, err := ask(ctx, status.Bin, "--no-auto-update", "models")
	status.Version = <-version
	if err != nil {
		status.Message = err.Error()
		return status
	}

	// The listing has no other form than this text, and Grok exits with 0 whether it is logged in or not.
	for line := range strings.Lines(listing) {
		switch words := strings.Fields(line); {
		case len(words) > 1 && (words[0] == "*" || words[0] == "-"):
			status.Models = append(status.Models, words[1])
		case len(words) > 2 && strings.HasPrefix(line, "Default model:"):
			status.DefaultModel = words[2]
		}
	}
	first, _, _ := strings.Cut(listing, "\n")
	switch {
	case mentions(first, "not authenticated"):
		status.Message = fail(worker.NotLoggedIn, "").Error()
	case len(status.Models) == 0:
		status.Message = fail(worker.Other, "it listed no models: "+listing).Error()
	default:
		status.OK, status.Message = true, excerpt.Line(first, maxEventLine)
	}
	return status
}

// ask runs one of Grok's commands that opens no session.
func ask(ctx context.Context, program string, args ...string) (string, error) {
	stdout, stderr := excerpt.New(maxMessage), excerpt.New(maxDetail)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", stdout, stderr, time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		return "", fail(worker.ServerDown, "Grok did not answer")
	}
	if err != nil {
		return "", fail(worker.Other, err.Error()+" "+stderr.String())
	}
	return stdout.String(), nil
}
