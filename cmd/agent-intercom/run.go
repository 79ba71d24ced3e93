package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/executor"
	"agent-intercom/executor/worker"
	"agent-intercom/plugin/settings"
)

type runOptions struct {
	request            executor.Request
	resume, mcpConfig  string
	as                 string
	fixAttempts        int
	network            bool
	background, dryRun bool
	view               jobView
}

func init() {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [flags] [--] [PROMPT]",
		Short: "Have Grok do a task in a sandbox, verify it, and show what changed",
		Long: `Have Grok do a task in a sandbox, verify it, and show what changed.

Without PROMPT, or with -, it is read from standard input. Ctrl-C cancels the job.
Exit status: 0 completed, 1 failed, 2 wrong usage, 3 needs an answer (give it
with --resume), 130 cancelled.`,
		Example: `  agent-intercom run --verify 'go test ./...' 'Fix the failing test'
  agent-intercom run --review 'Is anything wrong with these changes?'`,
		RunE: func(cmd *cobra.Command, args []string) error { return o.view.failure(o.run(cmd, args)) },
	}
	r, flags := &o.request, cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&r.Cwd, "cwd", ".", "the project's `folder`")
	flags.StringVar(&r.VerifyCommand, "verify", "", "a bash `command` that must pass")
	flags.IntVar(&o.fixAttempts, "max-fix-attempts", 2, "fix rounds after a failed verify, up to 5")
	secondsFlag(cmd, &r.VerifyTimeoutSec, "verify-timeout", "the `time` for each verify run (default 5m)")
	flags.StringArrayVar(&r.Protect, "protect", nil, "fail if a file that matches this `glob` changes; repeatable")
	flags.BoolVar(&r.AllowTestChanges, "allow-test-changes", false, "let fix rounds change tests, if that is the task")
	flags.BoolVar(&r.ReadOnly, "review", false, "read-only, with the uncommitted diff")
	flags.StringVar(&r.Base, "base", "", "with --review: the diff since the branch left this `commit`")
	flags.BoolVar(&r.Isolate, "isolate", false, "work in a private copy; see jobs apply")
	flags.BoolVar(&o.network, "network", false, networkHelp)
	flags.StringSliceVar(&r.AllowHosts, "allow-host", nil, allowHostHelp)
	flags.StringVar(&r.SessionID, "session-id", "", "the session's `UUID`: resumed if known, else created")
	flags.StringVar(&o.resume, "resume", "", "answer or follow up on this `job`, or in the session with this UUID")
	flags.BoolVar(&r.Refresh, "refresh", false, "with --resume: first merge the project's present state into the job's copy")
	flags.StringVarP(&r.Model, "model", "m", "", "Grok's `model`")
	flags.IntVar(&r.MaxTurns, "max-turns", 0, "model turns for each round of Grok")
	secondsFlag(cmd, &r.TimeoutSec, "timeout", "the `time` for each round of Grok, in seconds or with a unit (default 10m)")
	flags.StringVar(&r.Advisor, "advisor", "", "the `peer` that gets Grok's questions")
	flags.StringVar(&o.as, "as", "", "the address that may correct the job, and gets its mail (default: your login `name`)")
	flags.StringVar(&o.mcpConfig, "mcp-config", "", "a `file` of MCP servers for this run alone")
	flags.StringArrayVar(&r.Allow, "allow", nil, "a tool `rule` to allow, such as 'MCPTool(docs__*)'; repeatable")
	flags.StringArrayVar(&r.Deny, "deny", nil, "a tool `rule` to deny, such as 'Bash(*)'; repeatable")
	flags.BoolVar(&r.MCPOnly, "mcp-only", false, "leave Grok no tools but those of --mcp-config")
	flags.BoolVar(&o.background, "background", false, "start the job and return")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the vetted plan, and run nothing")
	flags.BoolVar(&o.view.json, "json", false, "print one JSON event a line, the result last")
	completeFlag(cmd, "resume", jobNames)
	root.AddCommand(cmd)
}

func (o *runOptions) run(cmd *cobra.Command, args []string) error {
	r, err := o.makeRequest(cmd, args)
	if err != nil {
		return err
	}
	store := executor.Open()
	defer store.Close()
	if o.dryRun {
		plan, err := store.Plan(r)
		if err != nil {
			return err
		}
		return o.view.printJSON(plan)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r.Caller, err = o.caller(cmd)
	if err != nil && cmd.Flag("as").Changed { // Unless an address was asked for, the job can do without mail.
		return err
	}
	job, err := o.start(cmd, store, r)
	if err != nil {
		return err
	}
	id, lasting := job.ID, context.WithoutCancel(ctx)
	if o.background {
		job, err = store.Started(ctx, job, r.Caller)
	} else {
		o.view.started(job)
		job, err = store.Wait(ctx, id, executor.Waiter{Peer: r.Caller, OnEvent: o.view.events()})
	}
	if ctx.Err() != nil {
		stop() // A second Ctrl-C need not wait.
		job, err = store.Cancel(lasting, id, r.Caller)
	}
	if err != nil {
		return err
	}
	return o.view.outcome(lasting, store, job)
}

// caller is the shell's id on the intercom.
func (o *runOptions) caller(cmd *cobra.Command) (string, error) {
	s := shell{cmd: cmd, as: o.as}
	if err := s.open(cmd.Context()); err != nil {
		return "", err
	}
	defer s.Session.Store().Close()
	defer s.Session.Close()
	self, err := s.Session.Self()
	return self.ID, err
}

func (o *runOptions) start(cmd *cobra.Command, store *executor.Store, r executor.Request) (executor.Job, error) {
	ctx := cmd.Context()
	if o.resume == "" {
		return store.Start(ctx, r)
	}
	job, err := store.Job(ctx, o.resume)
	switch {
	case err != nil && uuid.Validate(o.resume) == nil:
		r.SessionID = o.resume
		if known, found := store.SessionFolder(ctx, o.resume); found && !cmd.Flag("cwd").Changed {
			r.Cwd = known
		}
	case err != nil:
		return job, err
	case !cmd.Flag("cwd").Changed:
		r.Cwd = job.Cwd
	}
	return store.Continue(ctx, job.ID, r)
}

// checkRunFlags refuses flags that contradict each other, lack another, or are empty.
func checkRunFlags(cmd *cobra.Command) error {
	// With --isolate or --resume, a dry run would show another plan than the one that runs.
	for _, pair := range [][2]string{{"resume", "session-id"}, {"resume", "isolate"}, {"dry-run", "isolate"}, {"dry-run", "resume"}} {
		if cmd.Flag(pair[0]).Changed && cmd.Flag(pair[1]).Changed {
			return usageError(cmd, fmt.Sprintf("--%s does not go with --%s; leave one out", pair[0], pair[1]))
		}
	}
	for _, pair := range [][2]string{{"base", "review"}, {"refresh", "resume"}} {
		if cmd.Flag(pair[0]).Changed && !cmd.Flag(pair[1]).Changed {
			return usageError(cmd, fmt.Sprintf("--%s needs --%s", pair[0], pair[1]))
		}
	}
	// An unset variable in a script must not turn a follow-up into a new task, or a check into none.
	return refuseEmpty(cmd, "resume", "session-id", "verify", "mcp-config", "cwd", "base")
}

// makeRequest adds to the flags' values the scope, the MCP servers and the prompt.
func (o *runOptions) makeRequest(cmd *cobra.Command, args []string) (r executor.Request, err error) {
	if err := checkRunFlags(cmd); err != nil {
		return r, err
	}
	r = o.request
	r.Mode, r.Brief = executor.Execute, true
	if r.Scope, err = settings.Scope(); err != nil {
		return r, err
	}
	if r.ReadOnly {
		r.Mode = executor.Review
	}
	if cmd.Flag("max-fix-attempts").Changed {
		r.FixAttempts = &o.fixAttempts
	}
	if cmd.Flag("network").Changed {
		r.Network = &o.network
	}
	if o.mcpConfig != "" {
		if r.MCPServers, err = worker.ReadMCPConfig(o.mcpConfig); err != nil {
			return r, err
		}
	}
	if r.Cwd, err = filepath.Abs(r.Cwd); err != nil {
		return r, err
	}
	if o.dryRun { // The prompt has no part in the plan.
		args = []string{"dry run"}
	}
	r.Prompt = strings.Join(args, " ")
	if r.Prompt != "-" && (len(args) > 0 || r.Refresh) {
		return r, nil
	}
	if len(args) == 0 && term.IsTerminal(int(os.Stdin.Fd())) {
		return r, usageError(cmd, "give the prompt as an argument or on standard input")
	}
	prompt, err := io.ReadAll(io.LimitReader(os.Stdin, executor.MaxPrompt+1))
	r.Prompt = string(prompt)
	return r, err
}
