package words

import "agent-intercom/executor/remedy"

// Shell words the same remedies for somebody who types commands.
var Shell = remedy.Words{
	remedy.ResumeCancelled:  ", and `run --resume` takes the session up again",
	remedy.ResumeOrUndo:     "Go on with `run --resume`, or take it back with `jobs undo`.",
	remedy.Resume:           "Go on with `run --resume`.",
	remedy.Guide:            "Read its output, then guide Grok with `run --resume`.",
	remedy.GuideOrUndo:      "Read its output, then guide Grok with `run --resume` or take the changes back with `jobs undo`.",
	remedy.Undo:             "Take the changes back with `jobs undo`.",
	remedy.JudgeTests:       "Read their diff and decide: keep it, have them restored with `run --resume`, or use `jobs undo`.",
	remedy.RestoreRepo:      "Restore it, with all its history, by `jobs undo`.",
	remedy.ApplyFiles:       "Its files can still be brought in with `jobs apply`.",
	remedy.ResolveMarkers:   "Have Grok resolve them with `run --resume`.",
	remedy.RepeatCorrection: "; repeat it with `run --resume`.",
	remedy.RaiseTimeout:     "Go on with `run --resume` and a higher --timeout.",
	remedy.RaiseTurns:       "Raise --max-turns, or continue the session.",
	remedy.ChooseModel:      "Give another with --model, or leave that out.",
	remedy.CorrectVerify:    "Correct --verify: bash runs it in the job's folder, with the PATH that the job was started with.",
	remedy.InstallCommand:   "See its output: install the command, or correct --verify in `run --resume`.",
	remedy.AllowHosts:       "To open it, pass --allow-host with $1, or run $2; --network opens every host.",
	remedy.OpenNetwork:      ", and only those given with --allow-host. For a program that cannot use a proxy, pass --network.",
	remedy.Wait:             "Wait for it with `jobs follow $1`.",
	remedy.ReadLog:          "The log has more: $1",
	remedy.ReadDiff:         "For the rest run `jobs diff $1`.",
	remedy.ReadFiles:        "For the rest run `jobs diff $1`.",
	remedy.ResumeParked:     "Only `run --resume $1` resumes it.",
	remedy.ApplyOrUndo:      "Use `jobs apply $1` or `jobs undo $1`.",
	remedy.SeeEvidence:      "For the evidence, run `jobs show $1`.",
	remedy.AnswerQuestion:   "Answer it with `run --resume $1`.",
}
