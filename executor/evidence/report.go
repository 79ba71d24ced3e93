package evidence

import (
	"context"
	"path"
	"slices"
	"strings"
)

// Alerts name the changes that call for a decision.
type Alerts struct {
	// TestsChanged names the files that decide the tests' outcome and were changed: tests that
	// existed before the task, their fixtures and expected output, runner settings and test scripts.
	TestsChanged []string `json:"testsChanged,omitempty"`
	// Protected names changed files that match [Options.Protect].
	Protected []string `json:"protected,omitempty"`
	// PutBack names git hooks, git config and host settings that were changed, and restored.
	PutBack []string `json:"putBack,omitempty"`
}

// Step is what happened between two snapshots, apart from the edits of sessions. Tests and
// protected files raise no alert for [Outside] and [Meanwhile].
type Step struct {
	Changed []string
	Alerts
}

// Report is the net effect of a task so far.
type Report struct {
	IsRepo bool `json:"isRepo"`
	// Changes are the worker's, sorted by path.
	Changes []Change `json:"changes,omitempty"`
	// Ignored are the changes to ignored paths, which are in no diff.
	Ignored []IgnoredChange `json:"ignored,omitempty"`
	// VerifyWrote names the files that changed while verify ran.
	VerifyWrote []string `json:"verifyWrote,omitempty"`
	// AlsoEdited names those of the task's files that a session has written meanwhile.
	AlsoEdited []string `json:"alsoEdited,omitempty"`
	// Commits are those made during the task, oldest first.
	Commits      []Commit    `json:"commits,omitempty"`
	Refs         []RefChange `json:"refs,omitempty"`
	IndexChanged bool        `json:"indexChanged,omitempty"`
	// GitState names what else the task created or removed in a git directory, such as MERGE_HEAD or a worktree.
	GitState        []string `json:"gitState,omitempty"`
	NewRepositories []string `json:"newRepositories,omitempty"`
	Damaged         []Damage `json:"damaged,omitempty"`
	// Unresolved names the files that still have the conflict markers of a refresh.
	Unresolved []string `json:"unresolved,omitempty"`
	// SetAside names the stash and the branches of an isolated task's copy that hold work which its files lack.
	SetAside []string `json:"setAside,omitempty"`
	// Alerts cover the worker and verify alike, since verify runs the worker's code.
	Alerts
	// NotPutBack is PutBack for a task that was killed: the files are still as it left them.
	NotPutBack []string `json:"notPutBack,omitempty"`
	// Displaced is the folder that keeps the versions which PutBack replaced.
	Displaced string `json:"displaced,omitempty"`
}

// Status says what became of a file.
type Status string

// The values of [Status].
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Renamed  Status = "renamed"
)

// Omission says why a diff gives a file by name only.
type Omission string

// The values of [Omission].
const (
	Binary     Omission = "binary"
	Large      Omission = "large"
	Secret     Omission = "secret"
	Unreadable Omission = "unreadable"
)

// Change is one changed file. Sizes are in bytes, and zero for a secret.
type Change struct {
	Path    string   `json:"path"`
	OldPath string   `json:"oldPath,omitempty"`
	Status  Status   `json:"status"`
	Added   int      `json:"added,omitempty"`
	Deleted int      `json:"deleted,omitempty"`
	OldSize int64    `json:"oldSize,omitempty"`
	Size    int64    `json:"size,omitempty"`
	Omitted Omission `json:"omitted,omitempty"`
	// Mixed means that the diff includes someone else's edit to the same lines.
	Mixed bool `json:"mixed,omitempty"`
}

// IgnoredChange is a change to an ignored file, or to a whole folder, whose path then ends in a slash.
type IgnoredChange struct {
	Path   string `json:"path"`
	Status Status `json:"status"`
	// NotSaved means that Undo cannot bring back what was there.
	NotSaved bool `json:"notSaved,omitempty"`
}

// Commit is a commit that a task made.
type Commit struct {
	Hash    string `json:"hash"`
	Subject string `json:"subject"`
}

// RefChange is a branch, a tag, a stash entry or HEAD that a task created, moved or deleted.
type RefChange struct {
	// Repository is the git directory of a submodule or a nested repository.
	Repository string `json:"repository,omitempty"`
	Name       string `json:"name"`
	// Old is empty for a ref that was created, and New for one that was deleted.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// OldBranch and NewBranch are set for HEAD, unless it is detached.
	OldBranch string `json:"oldBranch,omitempty"`
	NewBranch string `json:"newBranch,omitempty"`
}

// Damage is a repository that git could read before the task, and cannot now.
type Damage struct {
	Repository string `json:"repository"`
	Reason     string `json:"reason"`
}

// Report gives the task's net effect, up to the last Record.
func (t *Task) Report(ctx context.Context) (report Report, err error) {
	err = t.do(ctx, func(w *work) error {
		report, err = w.report(ctx)
		return err
	})
	return report, err
}

func (w *work) report(ctx context.Context) (Report, error) {
	if err := w.render(ctx); err != nil {
		return Report{}, err
	}
	alerts, err := w.alerts(ctx, w.byJob)
	if err != nil {
		return Report{}, err
	}
	unresolved, err := w.unresolved(ctx)
	if err != nil {
		return Report{}, err
	}
	alerts.PutBack = displayAll(sortedKeys(w.PutBack))
	report := Report{
		IsRepo:      w.Checkout.GitDir != "",
		Ignored:     w.ignoredChanges(),
		VerifyWrote: displayAll(w.byVerify.withoutIgnored().files()),
		AlsoEdited:  displayAll(w.bothWrote()),
		Commits:     w.Commits,
		Unresolved:  displayAll(unresolved),
		SetAside:    displayAll(w.setAside(ctx)),
		Alerts:      alerts,
		NotPutBack:  displayAll(w.overdueNames()),
	}
	for _, file := range w.Patch {
		report.Changes = append(report.Changes, file.Change)
	}
	w.historyReport(&report)
	if w.Copy.Damaged {
		report.Damaged = append(report.Damaged, Damage{Repository: ".git", Reason: "git finds no commit in the job's copy; the project's own repository is unharmed"})
	}
	if len(glob(w.displacedDir(), "*")) > 0 {
		report.Displaced = w.displacedDir()
	}
	return report, nil
}

// alerts picks from some changes those to files that still differ from the start, and should not.
func (w *work) alerts(ctx context.Context, changes changeSet) (Alerts, error) {
	var alerts Alerts
	for _, name := range changes.files() {
		net, differs := w.byJob[name]
		if !differs || net.isIgnored() {
			continue
		}
		if w.Protect.matches(name) {
			alerts.Protected = append(alerts.Protected, display(name))
		}
		decides, err := w.decidesTests(ctx, name, net, changes[name])
		if err != nil {
			return Alerts{}, err
		}
		if decides {
			alerts.TestsChanged = append(alerts.TestsChanged, display(name))
		}
	}
	return alerts, nil
}

// Empty reports whether the worker changed nothing: no file, ignored or not, and nothing in git.
func (r Report) Empty() bool {
	changedIgnored := slices.ContainsFunc(r.Ignored, func(c IgnoredChange) bool {
		isFolder := strings.HasSuffix(c.Path, "/") // Any build writes into its folder.
		return !isFolder || c.Status == Deleted || c.Status == Added && mayHoldSources(path.Base(c.Path))
	})
	inGit := len(r.Commits) + len(r.Refs) + len(r.GitState) + len(r.NewRepositories) + len(r.Damaged) + len(r.SetAside)
	return len(r.Changes) == 0 && !changedIgnored && inGit == 0 && !r.IndexChanged
}

// Paths names every changed file, and both names of a renamed one.
func (r Report) Paths() []string {
	paths := make([]string, 0, len(r.Changes))
	for _, c := range r.Changes {
		if c.OldPath != "" {
			paths = append(paths, c.OldPath)
		}
		paths = append(paths, c.Path)
	}
	return paths
}

// Status gives the changes in the short format of git status.
func (r Report) Status() string {
	var text strings.Builder
	for _, c := range r.Changes {
		switch c.Status {
		case Added:
			text.WriteString("?? ")
		case Modified:
			text.WriteString(" M ")
		case Deleted:
			text.WriteString(" D ")
		case Renamed:
			text.WriteString("R  " + quote(c.OldPath) + " -> ")
		}
		text.WriteString(quote(c.Path) + "\n")
	}
	return text.String()
}

// String describes the change for a person.
func (c RefChange) String() string {
	value := func(hash, branch string) string {
		hash = hash[:min(len(hash), 12)]
		if branch == "" {
			return hash
		}
		return branch + " (" + hash + ")"
	}
	name := c.Name
	if c.Repository != "" {
		name += " in " + c.Repository
	}
	from, to := value(c.Old, c.OldBranch), value(c.New, c.NewBranch)
	switch {
	case from == "":
		return name + " created at " + to
	case to == "":
		return name + " deleted, was " + from
	}
	return name + " moved from " + from + " to " + to
}
