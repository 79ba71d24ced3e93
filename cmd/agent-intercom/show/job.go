package show

import (
	"agent-intercom/executor"
	"agent-intercom/internal/host"
)

// JobWording words the executor's refusals for somebody who types commands.
var JobWording = executor.Wording{
	Arguments: map[executor.Argument]string{
		executor.MaxTurnsArgument:      "--max-turns",
		executor.TimeoutArgument:       "--timeout",
		executor.VerifyTimeoutArgument: "--verify-timeout",
		executor.FixAttemptsArgument:   "--max-fix-attempts",
		executor.VerifyArgument:        "--verify",
		executor.SessionArgument:       "--session-id",
	},
	Remedies: map[executor.Remedy]string{
		executor.ListJobs:           "`jobs` lists them",
		executor.LookAtJob:          "see `jobs show JOB`",
		executor.WaitOrCancel:       "wait for it with `jobs follow`, or cancel it first",
		executor.WaitOrCorrect:      "wait for it with `jobs follow`, or correct it with `send JOB TEXT`",
		executor.WaitOrIsolate:      "let it finish, cancel it, or start new work with --isolate",
		executor.NameJob:            "give --resume the job's name",
		executor.StartOrNameJob:     "start one with `run`",
		executor.NameJobOrSession:   "give --resume alone",
		executor.OmitSession:        "leave out --session-id",
		executor.OmitSessionOrCopy:  "leave out --session-id or --isolate",
		executor.UseSessionsFolder:  "pass that as --cwd, or leave out --session-id",
		executor.UseEarlierSession:  "give the session of an earlier job",
		executor.RefreshCopy:        "have Grok merge them with `" + host.Product + " run --resume JOB --refresh`, then apply the new job",
		executor.ResolveMarkers:     "have Grok resolve them with `" + host.Product + " run --resume JOB PROMPT`, then apply the new job",
		executor.RefreshOrSkipCheck: "have Grok mend that with `" + host.Product + " run --resume JOB --refresh`, or apply with --skip-verify",
		executor.UndoChain:          "if a follow-up changed them, undo that first, or all with `jobs undo --chain JOB`",
	},
}
