package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
	"agent-intercom/plugin/settings"
)

// jobChanges holds the flags of the commands that show, apply and undo a job's changes.
type jobChanges struct {
	view    *jobView
	chain   bool
	options executor.ApplyOptions
}

const chainHelp = "take the task and all its follow-ups together"

func (c *jobChanges) addCommands(add func(name, short string, run jobAction) *cobra.Command) {
	add("diff", "Print all that a job changed; in a pipe, as a patch for git apply", c.diff).Flags().BoolVar(&c.chain, "chain", false, chainHelp)
	add("undo", "Put back what a job changed, or discard an isolated job", c.undo).Flags().BoolVar(&c.chain, "chain", false, chainHelp)
	apply := add("apply", "Bring an isolated job's changes into the project, or onto a branch", c.apply)
	flags := apply.Flags()
	flags.StringVar(&c.options.Branch, "branch", "", "commit to this `branch` and leave the checkout alone: a new one, or an earlier apply's")
	flags.StringVarP(&c.options.Message, "message", "m", "", "the `text` of that commit (default: the start of the task)")
	flags.BoolVar(&c.options.SkipVerify, "skip-verify", false, "do not verify the merged result first")
	// An unset variable in a script must not send the work to the checkout.
	apply.PreRunE = func(cmd *cobra.Command, _ []string) error { return refuseEmpty(cmd, "branch") }
}

func (c *jobChanges) diff(ctx context.Context, store *executor.Store, job executor.Job) error {
	if c.view.json {
		return errors.New("a diff is text; leave out --json, or use jobs show")
	}
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		leftOut, err := store.WritePatch(ctx, job, executor.Extent(c.chain), os.Stdout)
		if len(leftOut) > 0 {
			fmt.Fprintln(os.Stderr, "Left out, since they are secret or were not saved:", inert.Line(excerpt.List(leftOut)))
		}
		return err
	}
	for next := new(evidence.Cursor); next != nil; {
		page, err := store.Diff(ctx, job, executor.Extent(c.chain), *next, resultBytes)
		if err != nil {
			return err
		}
		if page.Text == "" {
			page.Text = "No file was changed.\n"
		}
		if _, err := fmt.Print(inert.Text(page.Text)); err != nil {
			return err
		}
		next = page.Next
	}
	return nil
}

func (c *jobChanges) apply(ctx context.Context, store *executor.Store, job executor.Job) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // Ctrl-C then also removes the merged copy.
	defer stop()
	outcome, err := store.Apply(ctx, job, c.options, c.view.decider())
	return c.view.decided("applied", outcome, err)
}

func (c *jobChanges) undo(ctx context.Context, store *executor.Store, job executor.Job) error {
	outcome, err := store.Undo(ctx, job, executor.Extent(c.chain), c.view.decider())
	return c.view.decided("put back", outcome, err)
}

// decider is the person at the shell, or the session in which the shell runs.
func (v jobView) decider() executor.Decider {
	by := executor.Decider{OnEvent: (&executor.Narrator{To: os.Stderr}).Tell, Words: show.JobRemedies}
	by.Scope, _ = settings.Scope() // With a bad one, a claim's holder is merely not named.
	// The parent of an unknown client's server may be a script that has started much else.
	if session, found := presence.Root(host.StateDir()).Enclosing(); found && session.Host != host.Other {
		by.Box = session.Box
	}
	return by
}

// decided shows what an apply or an undo did. Done is the verb for one file.
func (v jobView) decided(done string, outcome executor.Outcome, err error) error {
	if err != nil {
		fmt.Fprint(os.Stderr, show.FailedVerify(outcome))
		return err
	}
	if v.json {
		return v.printJSON(outcome)
	}
	_, err = fmt.Print(show.JobOutcome(done, outcome))
	return err
}
