package grove

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"agent-intercom/grove/scan"
	"agent-intercom/internal/sqlite"
	"agent-intercom/internal/version"
)

// scanRun is a scan between reading and storing.
type scanRun struct {
	project Project
	started time.Time
	found   *scan.Result
	summary ScanSummary
	stale   []int64 // the stored sources whose files have changed or gone
}

func (r *scanRun) read(ctx context.Context, s *Store, caps Caps, options ScanOptions) error {
	if err := s.checkRoot(r.project); err != nil {
		return err
	}
	// The database is read while the scan walks the folders.
	stored := sync.OnceValues(func() (map[string]storedFile, error) { return storedFiles(ctx, s.db, r.project.ID, options.Fresh) })
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = stored() })
	defer reading.Wait()
	knownStamp := func(path string) string {
		files, _ := stored() // The error is returned below.
		return files[path].stamp
	}
	// The lock makes this folder ours, so anything in it is from a scan that was killed.
	temp := filepath.Join(s.home, fmt.Sprintf("scan-%d.tmp", r.project.ID))
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	const longest = 1e9 // seconds; more would overflow a Duration
	found, err := scan.Project(ctx, r.project.RootPath, scan.Options{
		MaxFiles: caps.MaxFiles, MaxTime: max(1, time.Duration(min(caps.MaxSeconds, longest)*float64(time.Second))),
		Exclude: slices.DeleteFunc(slices.Clone(r.project.Exclude), isNoPattern), TempDir: temp, Known: knownStamp, Progress: throttled(options.Progress),
	})
	if err != nil {
		return fail(IO, "scan %s: %v", r.project.RootPath, err)
	}
	stale, err := stored()
	if err != nil {
		return err
	}
	for i := range found.Files {
		if file := &found.Files[i]; file.Unchanged {
			delete(stale, file.Path)
		}
	}
	r.found, r.stale = found, []int64{}
	for _, file := range stale {
		r.stale = append(r.stale, file.id)
	}
	r.summarise(caps)
	return nil
}

// storedFile is a file that an earlier scan has read.
type storedFile struct {
	id          int64
	path, stamp string
}

// storedFiles returns them by path. They have no stamps if all are to be read again: on request, or because another release read them.
func storedFiles(ctx context.Context, db sqlite.Querier, project int64, fresh bool) (map[string]storedFile, error) {
	files, err := sqlite.All(ctx, db, func(f *storedFile) []any { return []any{&f.id, &f.path, &f.stamp} },
		`SELECT id, path, iif(?2 OR (SELECT scanned_by FROM projects WHERE id = ?1) != ?3, '', stamp)
		FROM sources WHERE project_id = ?1 AND map_key = ''`, project, fresh, version.Number)
	byPath := make(map[string]storedFile, len(files))
	for _, file := range files {
		byPath[file.path] = file
	}
	return byPath, err
}

// isNoPattern recognises what the original Grove stored as an exclude pattern and a scan cannot use.
func isNoPattern(pattern string) bool { return scan.CheckPattern(pattern) != nil }

func (s *Store) checkRoot(p Project) error {
	if root, err := os.Stat(p.RootPath); err != nil || !root.IsDir() {
		return failWith(MoveRoot, IO, "the root of %q, %s, is no longer a directory", p.Name, p.RootPath)
	}
	if slices.ContainsFunc(upwards(resolved(s.home)), func(dir string) bool { return isSameFolder(dir, p.RootPath) }) {
		return failWith(ChooseHome, Invalid, "the data directory %s is inside the project, and a scan never writes there", s.home)
	}
	return nil
}

func (r *scanRun) summarise(caps Caps) {
	caps.Hit = append(caps.Hit, r.found.CapsHit...)
	r.summary = ScanSummary{
		ScannedAt: now(), Caps: caps, Warnings: []string{}, SkippedCounts: Counts{},
		FilesSeen: r.found.Seen, FilesRead: len(r.found.Files), FilesUnchanged: len(r.found.Files) - r.found.Read,
	}
	for _, name := range caps.Hit {
		limit := fmt.Sprint(caps.MaxFiles)
		if name == scan.CapTime {
			limit = fmt.Sprint(caps.MaxSeconds)
		}
		r.summary.Warnings = append(r.summary.Warnings,
			fmt.Sprintf("the scan stopped at %s=%s, so the blueprint is partial and findings may be false; raise the cap or exclude folders", name, limit))
	}
	for _, pattern := range r.project.Exclude {
		if isNoPattern(pattern) {
			r.summary.Warnings = append(r.summary.Warnings, fmt.Sprintf("the exclude pattern %q is not a glob, and was passed over", pattern))
		}
	}
	for _, skip := range r.found.Skipped {
		r.summary.SkippedCounts[skip.Reason]++
	}
}

func (r *scanRun) store(ctx context.Context, tx *sql.Tx) (ScanResult, error) {
	p := r.project
	result := ScanResult{
		Project: p.Name, RootPath: p.RootPath, Exclude: p.Exclude, ScanSummary: r.summary, Skipped: append([]scan.Skip{}, r.found.Skipped...),
		More: "judge gives the cards of the unchecked findings; page the findings with gaps and the items with blueprint",
	}
	var changed *comparison
	var err error
	if r.found.Read > 0 || len(r.stale) > 0 || p.LastScan == nil || !slices.Equal(p.CapsHit, r.summary.Caps.Hit) {
		if changed, err = r.storeSources(ctx, tx); err != nil {
			return result, err
		}
		if result.Delta, err = changed.store(ctx, tx, p.ID); err != nil {
			return result, err
		}
	}
	if result.Delta.Reopened, err = reopenVerdicts(ctx, tx, p, changed); err != nil {
		return result, err
	}
	if result.Outcome, err = outcomeOf(ctx, tx, p.ID, result.Delta); err != nil {
		return result, err
	}
	if result.Items, err = countItems(ctx, tx, p.ID); err != nil {
		return result, err
	}
	result.ElapsedSeconds = float64(time.Since(r.started).Milliseconds()) / 1000
	return result, exec(ctx, tx, "UPDATE projects SET last_scan = ?, exclude = ?, scanned_by = ? WHERE id = ?",
		asJSON{result.ScanSummary}, asJSON{p.Exclude}, version.Number, p.ID)
}

// storeSources replaces the sources that have changed, and meanwhile compares all of them.
func (r *scanRun) storeSources(ctx context.Context, tx *sql.Tx) (*comparison, error) {
	added, err := addedDigests(ctx, tx, r.project.ID, r.found.Files, r.stale)
	if err != nil {
		return nil, err
	}
	judged, err := judgedKeys(ctx, tx, r.project.ID)
	if err != nil {
		return nil, err
	}
	if err := exec(ctx, tx, "DELETE FROM sources WHERE id IN (SELECT value FROM json_each(?))", asJSON{r.stale}); err != nil {
		return nil, err
	}
	sources, err := loadSources(ctx, tx, withContent, "project_id = ?", r.project.ID)
	if err != nil {
		return nil, err
	}
	var fresh []*source
	for _, file := range r.found.Files {
		if !file.Unchanged {
			fresh = append(fresh, &source{File: file})
		}
	}
	// The order that loadSources gives, so that the findings do not depend on which files were read last.
	sources = append(sources, fresh...)
	slices.SortFunc(sources, func(a, b *source) int { return cmp.Or(cmp.Compare(a.mapKey, b.mapKey), cmp.Compare(a.Path, b.Path)) })
	done := make(chan *comparison, 1)
	go func() { done <- compare(sources, &r.summary, judged) }()
	if err := storeSources(ctx, tx, r.project.ID, fresh, (*source).Encode); err != nil {
		return nil, err
	}
	c := <-done
	c.added = added
	return c, nil
}
