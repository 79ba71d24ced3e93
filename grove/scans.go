package grove

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"time"

	"agent-intercom/grove/scan"
	"agent-intercom/internal/lock"
)

// ScanOptions adjust a scan. The zero value is ready to use.
type ScanOptions struct {
	MaxFiles   *int
	MaxSeconds *float64
	Exclude    []string // unless nil, replaces the project's patterns from now on
	Fresh      bool     // reads even the files that are unchanged
	// Progress is called a few times a second while files are read, so never in a quick scan.
	Progress func(done, total int)
}

const progressInterval = 200 * time.Millisecond

func throttled(report func(done, total int)) func(done, total int) {
	last := time.Now()
	return func(done, total int) {
		if report != nil && time.Since(last) >= progressInterval {
			last = time.Now()
			report(done, total)
		}
	}
}

// Caps are the limits of a scan, and the names of those that it hit.
type Caps struct {
	MaxFiles   int      `json:"max_files"`
	MaxSeconds float64  `json:"max_seconds"`
	Hit        []string `json:"hit"`
}

// ScanSummary is what a project keeps of its last scan.
type ScanSummary struct {
	ScannedAt      string   `json:"scanned_at"`
	Caps           Caps     `json:"caps"`
	Warnings       []string `json:"warnings"`
	FilesSeen      int      `json:"files_seen"`
	FilesRead      int      `json:"files_read"`      // documents and source files
	FilesUnchanged int      `json:"files_unchanged"` // those of them that the previous scan had read
	SkippedCounts  Counts   `json:"skipped_counts"`  // by reason
	ElapsedSeconds float64  `json:"elapsed_seconds"`
}

// ScanResult is the report of a scan.
type ScanResult struct {
	Project  string   `json:"project"`
	RootPath string   `json:"root_path"`
	Exclude  []string `json:"exclude"`
	ScanSummary
	Items Counts `json:"items"`
	Outcome
	Skipped []scan.Skip `json:"skipped"`
	More    string      `json:"more"`
}

var defaultCaps = Caps{MaxFiles: scan.DefaultMaxFiles, MaxSeconds: scan.DefaultMaxTime.Seconds(), Hit: []string{}}

// Scan reads the files of a project that have changed, and brings its blueprint and findings up to date.
func (s *Store) Scan(ctx context.Context, project string, options ScanOptions) (ScanResult, error) {
	caps := defaultCaps
	caps.MaxFiles, caps.MaxSeconds = *cmp.Or(options.MaxFiles, &caps.MaxFiles), *cmp.Or(options.MaxSeconds, &caps.MaxSeconds)
	if caps.MaxFiles < 1 || !(caps.MaxSeconds > 0) || math.IsInf(caps.MaxSeconds, 0) {
		return ScanResult{}, fail(Invalid, "max_files and max_seconds must be numbers above 0, not %d and %v", caps.MaxFiles, caps.MaxSeconds)
	}
	if err := checkExclude(options.Exclude); err != nil {
		return ScanResult{}, err
	}
	p, turn, err := s.lockScans(ctx, project)
	if err != nil {
		return ScanResult{}, err
	}
	defer turn.Close()
	if options.Exclude != nil {
		p.Exclude = options.Exclude
	}
	return s.scan(ctx, p, caps, options)
}

// lockScans makes the scans of one project take turns, so that each builds on the one before. It returns the project
// as it is once the turn has come. Nothing else waits while files are read.
func (s *Store) lockScans(ctx context.Context, project string) (Project, io.Closer, error) {
	p, err := findProject(ctx, s.db, project)
	if err != nil {
		return p, nil, err
	}
	turn, err := lock.Wait(ctx, filepath.Join(s.home, fmt.Sprintf("scan-%d.lock", p.ID)), lock.Exclusive)
	if err != nil {
		return p, nil, err
	}
	p, err = findProject(ctx, s.db, fmt.Sprint(p.ID))
	if err != nil {
		return p, nil, errors.Join(err, turn.Close())
	}
	return p, turn, nil
}

func (s *Store) scan(ctx context.Context, p Project, caps Caps, options ScanOptions) (ScanResult, error) {
	run := &scanRun{project: p, started: time.Now()}
	if err := run.read(ctx, s, caps, options); err != nil {
		return ScanResult{}, err
	}
	return write(ctx, s, inProject(ctx, fmt.Sprint(p.ID), func(tx *sql.Tx, _ Project) (ScanResult, error) { return run.store(ctx, tx) }))
}
