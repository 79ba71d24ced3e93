// Package words names the executor's tools to a model, and its commands to a person. It stands apart from
// both interfaces because a job's process needs it for mail, and must not link the MCP library.
package words

import "agent-intercom/executor/remedy"

// Remedies words the remedies of a job's result for a model.
var Remedies = remedy.Words{
	remedy.ResumeCancelled:  ", and continue_task takes the session up again",
	remedy.ResumeOrUndo:     "Go on with continue_task, or take it back with undo_task.",
	remedy.Resume:           "Go on with continue_task.",
	remedy.Guide:            "Read verify.output, then guide Grok with continue_task.",
	remedy.GuideOrUndo:      "Read verify.output, then guide Grok with continue_task or take the changes back with undo_task.",
	remedy.Undo:             "Take the changes back with undo_task.",
	remedy.JudgeTests:       "Read their diff and decide: keep it, have them restored with continue_task, or use undo_task.",
	remedy.RestoreRepo:      "Restore it, with all its history, by undo_task.",
	remedy.ApplyFiles:       "Its files can still be brought in with apply_task.",
	remedy.ResolveMarkers:   "Have Grok resolve them with continue_task.",
	remedy.RepeatCorrection: "; repeat it with continue_task.",
	remedy.RaiseTimeout:     "Go on with continue_task and a higher timeout_sec.",
	remedy.RaiseTurns:       "Raise max_turns, or continue the session.",
	remedy.ChooseModel:      "Choose one that auth_status lists.",
	remedy.CorrectVerify:    "Correct verify_command: bash runs it in cwd, with the server's PATH.",
	remedy.InstallCommand:   "See verify.output: install it, or correct verify_command in continue_task.",
	remedy.AllowHosts:       "To open it, pass allow_hosts with $1, or have the user run $2; network: true opens every host.",
	remedy.OpenNetwork:      ", and only those in allow_hosts. For a program that cannot use a proxy, pass network: true.",
	remedy.Wait:             "Wait for it with task_status.",
	remedy.ReadLog:          "The log has more: task_status with log_cursor: 0.",
	remedy.ReadDiff:         "For the rest call task_status with diff_file: $2, diff_offset: $3.",
	remedy.ReadFiles:        "For the rest call task_status with diff_file: $2.",
	remedy.ResumeParked:     "Only continue_task resumes it.",
	remedy.ApplyOrUndo:      "Use apply_task or undo_task.",
	remedy.SeeEvidence:      "For the evidence, call task_status with job_id $1",
	remedy.AnswerQuestion:   "Answer it with intercom_reply or continue_task.",
}
