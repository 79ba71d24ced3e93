package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/internal/inert"
)

// jobAction is a command that acts on one job.
type jobAction func(context.Context, *executor.Store, executor.Job) error

func init() {
	view := &jobView{}
	jobs := &cobra.Command{
		Use:   "jobs",
		Short: "List Grok jobs; show, follow, cancel, apply or undo one",
		Example: `  agent-intercom jobs
  agent-intercom jobs diff job-1a2b3c4d
  agent-intercom jobs apply --branch feature job-1a2b3c4d`,
		Args: noCommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return view.list(cmd.Context(), executor.Open()) },
	}
	jobs.PersistentFlags().BoolVar(&view.json, "json", false, "print JSON")
	jobs.AddCommand(&cobra.Command{Use: "list", Short: "List the jobs, newest first", Args: takes(0, 0), RunE: jobs.RunE})
	add := func(name, short string, run jobAction) *cobra.Command {
		command := &cobra.Command{Use: name + " JOB", Short: short, Args: takes(1, 1), RunE: func(cmd *cobra.Command, args []string) error {
			store := executor.Open()
			job, err := store.Job(cmd.Context(), args[0])
			if err == nil {
				err = run(cmd.Context(), store, job)
			}
			return view.failure(err)
		}}
		command.ValidArgsFunction = byPosition(jobNames, cobra.NoFileCompletions)
		jobs.AddCommand(command)
		return command
	}
	// The view is read when the command runs, by when its flag has been parsed.
	ofView := func(method func(jobView, context.Context, *executor.Store, executor.Job) error) jobAction {
		return func(ctx context.Context, store *executor.Store, job executor.Job) error {
			return method(*view, ctx, store, job)
		}
	}
	add("show", "Show a job's result", ofView(jobView.result))
	add("follow", "Show what a job does until it ends or asks; exit as run does", ofView(jobView.follow))
	add("cancel", "Stop a job and all that it started", ofView(jobView.cancel))
	changes := &jobChanges{view: view}
	changes.addCommands(add)
	root.AddCommand(jobs)
}

func (v jobView) list(ctx context.Context, store *executor.Store) error {
	jobs, err := store.List(ctx)
	if err != nil {
		return err
	}
	if v.json {
		return v.printJSON(executor.Worded(jobs, show.JobRemedies))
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

func (v jobView) cancel(ctx context.Context, store *executor.Store, job executor.Job) error {
	job, err := store.Cancel(ctx, job.ID, "")
	switch {
	case err != nil:
	case v.json:
		err = v.printJSON(job.Worded(show.JobRemedies))
	default:
		_, err = fmt.Println(job.AfterCancel())
	}
	return err
}
