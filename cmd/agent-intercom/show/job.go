package show

import (
	"fmt"
	"slices"
	"strings"

	"agent-intercom/executor"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
)

// jobWording words the executor's refusals for somebody who types commands.
var jobWording = executor.Wording{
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

// JobRefusal is the text of an error of the executor's, with its remedy. It may name files that a worker named.
func JobRefusal(err error) string { return inert.Text(jobWording.Explain(err)) }

// VerifyOutput is as much of a failed verify's output as a person will read.
func VerifyOutput(v *executor.Verify) string {
	return strings.TrimSpace(excerpt.Of(v.Output, 4000)) + "\n"
}

// FailedVerify is the output of the verify run that stopped an apply, or "" if none did.
func FailedVerify(outcome executor.Outcome) string {
	if outcome.Verify == nil || outcome.Verify.Passed() {
		return ""
	}
	return VerifyOutput(outcome.Verify)
}

// JobOutcome says what an apply or an undo did. Done is the verb for one file.
func JobOutcome(done string, outcome executor.Outcome) string {
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(inert.Line(fmt.Sprintf(format, args...)) + "\n") }
	if outcome.Verify != nil {
		line("Verify passed on the merged result.")
	}
	if outcome.Branch != "" {
		done = "committed"
	}
	if len(outcome.Files)+len(outcome.Refs)+len(outcome.Commits)+len(outcome.Notes) == 0 {
		line("Nothing was %s.", done)
	}
	for _, name := range slices.Concat(outcome.Files, outcome.Refs) {
		line("%s %s", done, name)
	}
	for _, commit := range outcome.Commits {
		line("on %s: %.12s %s", outcome.Branch, commit.Hash, commit.Subject)
	}
	for _, note := range outcome.Notes {
		line("%s", note)
	}
	if outcome.Kept != "" {
		line("What was overwritten or deleted is kept in %s", Folder(outcome.Kept))
	}
	return text.String()
}
