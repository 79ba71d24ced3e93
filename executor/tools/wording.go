package tools

import (
	"agent-intercom/executor"
	"agent-intercom/internal/excerpt"
)

var wording = executor.Wording{
	Arguments: map[executor.Argument]string{
		executor.MaxTurnsArgument:      "max_turns",
		executor.TimeoutArgument:       "timeout_sec",
		executor.VerifyTimeoutArgument: "verify_timeout_sec",
		executor.FixAttemptsArgument:   "max_fix_attempts",
		executor.VerifyArgument:        "verify_command",
		executor.SessionArgument:       "session_id",
	},
	Remedies: map[executor.Remedy]string{
		executor.ListJobs:           "task_status lists them",
		executor.LookAtJob:          "see task_status",
		executor.WaitOrCancel:       "wait for it with task_status, or cancel it first",
		executor.WaitOrCorrect:      "wait for it with task_status, or correct it with a message to that name",
		executor.WaitOrIsolate:      "let it finish, cancel it, or start new work with isolate: true",
		executor.NameJob:            "pass job_id",
		executor.StartOrNameJob:     "start one with run_task, or pass job_id or session_id",
		executor.NameJobOrSession:   "give job_id or session_id alone",
		executor.OmitSession:        "leave out session_id",
		executor.OmitSessionOrCopy:  "leave out session_id or isolate",
		executor.UseSessionsFolder:  "pass that as cwd, or leave out session_id",
		executor.UseEarlierSession:  "pass the sessionId of an earlier result",
		executor.RefreshCopy:        "call continue_task with job_id JOB and refresh: true to have Grok merge them, then apply the new job",
		executor.ResolveMarkers:     "have Grok resolve them with continue_task, then apply the new job",
		executor.RefreshOrSkipCheck: "call continue_task with job_id JOB and refresh: true to have Grok mend that, then apply the new job; or apply with skip_verify: true",
		executor.UndoChain:          "if a follow-up changed them, undo that first, or all with chain: true",
	},
}

// explain words an error for a model.
func explain(err error) string { return excerpt.Of(wording.Explain(err), 3000) }
