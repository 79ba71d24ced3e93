package grove

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"agent-intercom/grove/scan"
	"agent-intercom/internal/sqlite"
)

// Project is a codebase that Grove maps. Operations name one by its name, its id or the path of a folder in it.
type Project struct {
	ID            int64        `json:"id"`
	Name          string       `json:"name"`
	RootPath      string       `json:"root_path"`
	Exclude       []string     `json:"exclude"`
	CreatedAt     string       `json:"created_at"`
	LastScannedAt *string      `json:"last_scanned_at"`
	CapsHit       []string     `json:"caps_hit"`
	CapWarnings   []string     `json:"cap_warnings"`
	LastScan      *ScanSummary `json:"last_scan"`
}

const projectColumns = `id, name, root_path, exclude, created_at, last_scan ->> 'scanned_at',
	ifnull(last_scan -> '$.caps.hit', '[]'), ifnull(last_scan -> 'warnings', '[]'), last_scan`

func (p *Project) fields() []any {
	return []any{&p.ID, &p.Name, &p.RootPath, asJSON{&p.Exclude}, &p.CreatedAt, &p.LastScannedAt,
		asJSON{&p.CapsHit}, asJSON{&p.CapWarnings}, asJSON{&p.LastScan}}
}

func findProject(ctx context.Context, db sqlite.Querier, project string) (Project, error) {
	if project == "" || project == Current || strings.Contains(project, "/") {
		return projectHolding(ctx, db, project)
	}
	found, err := sqlite.All(ctx, db, (*Project).fields,
		"SELECT "+projectColumns+" FROM projects WHERE name = ?1 OR ?2 AND id = ?1 ORDER BY name = ?1 DESC", project, isNumber(project))
	if err != nil {
		return Project{}, err
	}
	if len(found) > 0 {
		return found[0], nil
	}
	names, err := column[string](ctx, db, "SELECT name FROM projects ORDER BY name")
	if err != nil {
		return Project{}, err
	}
	return Project{}, failWith(CreateProject, NotFound, "there is no project %.100q among [%s]", project, Clip(strings.Join(names, " "), 300))
}

// inProject makes a function for read or write out of one that needs the project.
func inProject[T any](ctx context.Context, project string, run func(*sql.Tx, Project) (T, error)) func(*sql.Tx) (T, error) {
	return func(tx *sql.Tx) (result T, err error) {
		p, err := findProject(ctx, tx, project)
		if err != nil {
			return result, err
		}
		return run(tx, p)
	}
}

// CreateProject registers the folder root under a new name.
func (s *Store) CreateProject(ctx context.Context, name, root string, exclude []string) (Project, error) {
	root, err := projectRoot(root)
	if err := errors.Join(err, checkExclude(exclude)); err != nil {
		return Project{}, err
	}
	return write(ctx, s, func(tx *sql.Tx) (Project, error) {
		if err := checkNewName(ctx, tx, name); err != nil {
			return Project{}, err
		}
		if err := checkNewRoot(ctx, tx, root, 0); err != nil {
			return Project{}, err
		}
		err := exec(ctx, tx, "INSERT INTO projects (name, root_path, exclude, created_at) VALUES (?, ?, ?, ?)",
			name, root, asJSON{append([]string{}, exclude...)}, now())
		if err != nil {
			return Project{}, err
		}
		return findProject(ctx, tx, name)
	})
}

func checkNewName(ctx context.Context, tx *sql.Tx, name string) error {
	if utf8.RuneCountInString(name) != len(name) || !isSlug(strings.ToLower(name), maxName) || isNumber(name) {
		return fail(Invalid, "%.120q is no project name: use 1 to %d letters, digits, '.', '_' or '-', start with a letter or digit, and do not use digits alone", name, maxName)
	}
	root, err := one[string](ctx, tx, "SELECT root_path FROM projects WHERE name = ?", name)
	if root != "" {
		return fail(Invalid, "project %q already exists, for %s; use it, or choose another name", name, root)
	}
	return err
}

// checkNewRoot fails if a project other than the one with this id has the root, because agents would split their notes between the two.
func checkNewRoot(ctx context.Context, tx *sql.Tx, root string, id int64) error {
	found, err := projectsAt(ctx, tx, root)
	for _, other := range found {
		if other.ID != id {
			return fail(Invalid, "project %q already exists for %s; use it", other.Name, root)
		}
	}
	return err
}

func projectRoot(path string) (string, error) {
	root, err := absolute(path)
	if err := errors.Join(checkFilled("the root path", path), err); err != nil {
		return "", err
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", fail(Invalid, "the root %.500s is not a directory", root)
	}
	return filepath.EvalSymlinks(root)
}

func checkExclude(patterns []string) error {
	if len(patterns) > maxExclude {
		return fail(Invalid, "%d exclude patterns are too many; give at most %d", len(patterns), maxExclude)
	}
	for _, pattern := range patterns {
		if err := errors.Join(checkLength("an exclude pattern", pattern, maxFilter), scan.CheckPattern(pattern)); err != nil {
			return fail(Invalid, "%v", err)
		}
	}
	return nil
}

// Projects lists the projects by name.
func (s *Store) Projects(ctx context.Context, paging Paging) (Page[Project], error) {
	return read(ctx, s, func(tx *sql.Tx) (Page[Project], error) {
		return selectPage(ctx, tx, paging, (*Project).fields, projectColumns, "FROM projects", "name")
	})
}

// ProjectDetail is a project and how much it holds.
type ProjectDetail struct {
	Project
	Counts struct {
		Items     Counts `json:"items"`
		Findings  Counts `json:"findings"`
		Unchecked Counts `json:"unchecked"`
		WorkItems Counts `json:"work_items"`
	} `json:"counts"`
}

// Project describes one project.
func (s *Store) Project(ctx context.Context, project string) (ProjectDetail, error) {
	return read(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (ProjectDetail, error) {
		detail := ProjectDetail{Project: p}
		var errs [3]error
		detail.Counts.Items, errs[0] = countItems(ctx, tx, p.ID)
		detail.Counts.Findings, detail.Counts.Unchecked, errs[1] = countFindings(ctx, tx, p.ID)
		detail.Counts.WorkItems, errs[2] = tally(ctx, tx, statuses, "SELECT status, count(*) FROM work_items WHERE project_id = ? GROUP BY 1", p.ID)
		return detail, errors.Join(errs[:]...)
	}))
}

// RenameProject gives a project a new name. It keeps its id and all that it holds.
func (s *Store) RenameProject(ctx context.Context, project, name string) (Project, error) {
	return write(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Project, error) {
		if name == p.Name {
			return p, nil
		}
		if err := checkNewName(ctx, tx, name); err != nil {
			return p, err
		}
		p.Name = name
		return p, exec(ctx, tx, "UPDATE projects SET name = ? WHERE id = ?", name, p.ID)
	}))
}

// MoveProject records that a project's folder is now root.
func (s *Store) MoveProject(ctx context.Context, project, root string) (Project, error) {
	root, err := projectRoot(root)
	if err != nil {
		return Project{}, err
	}
	return write(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Project, error) {
		if err := checkNewRoot(ctx, tx, root, p.ID); err != nil {
			return p, err
		}
		p.RootPath = root
		return p, exec(ctx, tx, "UPDATE projects SET root_path = ? WHERE id = ?", root, p.ID)
	}))
}

// Removal says what was removed.
type Removal struct {
	Removed   string `json:"removed"`
	Notes     int    `json:"notes"`
	WorkItems int    `json:"work_items"`
}

// RemoveProject forgets a project. No scan can bring back notes, work items and verdicts, so one that has any needs force.
func (s *Store) RemoveProject(ctx context.Context, project string, force bool) (Removal, error) {
	if err := checkFilled("the name of the project to remove", project); err != nil {
		return Removal{}, err
	}
	return write(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Removal, error) {
		gone := Removal{Removed: p.Name}
		err := tx.QueryRowContext(ctx, `SELECT (SELECT count(DISTINCT key) FROM knowledge WHERE project_id = ?1),
			(SELECT count(*) FROM work_items WHERE project_id = ?1)`, p.ID).Scan(&gone.Notes, &gone.WorkItems)
		if err != nil {
			return gone, err
		}
		judged, err := one[int](ctx, tx, "SELECT count(*) "+openFindings+" AND judgement NOT NULL", p.ID)
		if err != nil {
			return gone, err
		}
		if !force && gone.Notes+gone.WorkItems+judged > 0 {
			return gone, failWith(ForceRemoval, Invalid, "project %q is not empty (notes: %d, work items: %d, verdicts: %d)", p.Name, gone.Notes, gone.WorkItems, judged)
		}
		return gone, exec(ctx, tx, "DELETE FROM projects WHERE id = ?", p.ID)
	}))
}
