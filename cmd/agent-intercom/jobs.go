package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/internal/inert"
)

func init() {
	view := &jobView{}
	jobs := &cobra.Command{
		Use:   "jobs",
		Short: "List Grok jobs; show, follow, cancel, apply or undo one",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return view.list(cmd.Context(), executor.Open()) },
	}
	jobs.PersistentFlags().BoolVar(&view.json, "json", false, "print JSON")
	jobs.AddCommand(&cobra.Command{Use: "list", Short: "List the jobs, newest first", Args: takes(0, 0), RunE: jobs.RunE})
	add := func(name, short string, run func(jobView, context.Context, *executor.Store, executor.Job) error) {
		jobs.AddCommand(&cobra.Command{Use: name + " JOB", Short: short, Args: takes(1, 1), RunE: func(cmd *cobra.Command, args []string) error {
			store := executor.Open()
			job, err := store.Job(cmd.Context(), args[0])
			if err == nil {
				err = run(*view, cmd.Context(), store, job)
			}
			return view.failure(err)
		}})
	}
	add("show", "Show a job's result", jobView.result)
	add("follow", "Show what a job does until it ends or asks; exit as run does", jobView.follow)
	add("diff", "Print all that a job changed", jobView.diff)
	add("cancel", "Stop a job and all that it started", jobView.cancel)
	add("apply", "Bring an isolated job's changes into the project", jobView.apply)
	add("undo", "Put back what a job changed, or discard an isolated job", jobView.undo)
	root.AddCommand(jobs)
}

func (v jobView) list(ctx context.Context, store *executor.Store) error {
	jobs, err := store.List(ctx)
	if err != nil {
		return err
	}
	if v.json {
		return v.printJSON(jobs)
	}
	if len(jobs) == 0 {
		_, err := fmt.Println("No jobs.")
		return err
	}
	rows := [][]string{{"JOB", "STATE", "STARTED", "TOOK", "TOKENS", "FOLDER", "TASK"}}
	for _, job := range jobs {
		rows = append(rows, []string{job.Name(), jobState(job), show.Clock(job.StartedAt.UnixMilli()),
			job.Duration().Round(time.Second).String(), strconv.Itoa(job.TotalTokens), show.Folder(job.Cwd), inert.Line(job.Prompt)})
	}
	_, err = fmt.Println(strings.Join(show.Align(rows, cmp.Or(show.ScreenOf(os.Stdout).Width, math.MaxInt)), "\n"))
	return err
}

func (v jobView) follow(ctx context.Context, store *executor.Store, job executor.Job) error {
	v.started(job)
	job, err := store.Wait(ctx, job.ID, executor.Waiter{OnEvent: v.events(), Replay: true})
	if err != nil {
		return err
	}
	return v.outcome(ctx, store, job)
}

func (v jobView) diff(ctx context.Context, store *executor.Store, job executor.Job) error {
	if v.json {
		return errors.New("a diff is text; leave out --json, or use jobs show")
	}
	for next := new(evidence.Cursor); next != nil; {
		page, err := store.Diff(ctx, job, *next, resultBytes)
		if err != nil {
			return err
		}
		if term.IsTerminal(int(os.Stdout.Fd())) {
			page.Text = inert.Text(page.Text)
		}
		if _, err := fmt.Print(page.Text); err != nil {
			return err
		}
		next = page.Next
	}
	return nil
}

func (v jobView) cancel(ctx context.Context, store *executor.Store, job executor.Job) error {
	job, err := store.Cancel(ctx, job.ID, "")
	switch {
	case err != nil:
	case v.json:
		err = v.printJSON(job)
	default:
		_, err = fmt.Println(job.AfterCancel())
	}
	return err
}

func (v jobView) apply(ctx context.Context, store *executor.Store, job executor.Job) error {
	outcome, err := store.Apply(ctx, job)
	return v.decided("applied", outcome, err)
}

func (v jobView) undo(ctx context.Context, store *executor.Store, job executor.Job) error {
	outcome, err := store.Undo(ctx, job)
	return v.decided("put back", outcome, err)
}

func (v jobView) decided(done string, outcome evidence.Outcome, err error) error {
	if err != nil {
		return err
	}
	if v.json {
		return v.printJSON(outcome)
	}
	if len(outcome.Files)+len(outcome.Notes) == 0 {
		fmt.Println("Nothing was " + done + ".")
	}
	for _, file := range outcome.Files {
		fmt.Println(done, inert.Line(file))
	}
	for _, note := range outcome.Notes {
		fmt.Println(inert.Text(note))
	}
	return nil
}
