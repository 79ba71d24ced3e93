package executor

import (
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/internal/excerpt"
)

// warnings gives those of the task, after what its report shows that a reader of the diff would miss.
func warnings(job Job, t Task, report *evidence.Report, words remedy.Words) []string {
	var stored []string
	for _, warning := range t.Warnings {
		stored = append(stored, words.Say(warning.Text, warning.Remedy))
	}
	if report == nil || job.ChangeState == Undone {
		return stored
	}
	var all []string
	add := func(sentence string, names []string) {
		if len(names) > 0 {
			all = append(all, sentence+": "+excerpt.List(names)+".")
		}
	}
	var refs, restorable, lost, damaged []string
	for _, ref := range report.Refs {
		if ref.New == "" || ref.Name == "HEAD" {
			refs = append(refs, ref.String())
		}
	}
	for _, file := range report.Ignored {
		isFolder := file.Path[len(file.Path)-1] == '/'
		switch {
		case job.Worktree != "", file.Status == evidence.Added, isFolder && file.Status == evidence.Modified:
		case file.NotSaved:
			lost = append(lost, file.Path)
		default:
			restorable = append(restorable, file.Path)
		}
	}
	for _, damage := range report.Damaged {
		if job.Cause != CauseDamaged {
			damaged = append(damaged, damage.Repository)
		}
	}
	add("Git can no longer read", damaged)
	add("Changed in git, which undo restores", refs)
	add("Ignored files were overwritten or deleted, which undo restores", restorable)
	add("Ignored paths were overwritten or deleted, and no copy of them was saved", lost)
	add("A session also wrote these files, so undo takes back only the job's lines or refuses", report.AlsoEdited)
	add("Work that the job left in a stash or on another branch of its copy is in no diff, and is applied only if a follow-up brings it back", report.SetAside)
	add("The job changed these hooks or settings before it died. Undo, or the project's next job, puts them back", report.NotPutBack)
	return append(all, stored...)
}
