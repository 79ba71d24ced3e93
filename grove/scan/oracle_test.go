//go:build measure

package scan

import (
	"fmt"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestAgainstEachLanguagesParser compares definitions by file, line and name, in every project below the folder
// that GROVE_PROJECTS names. See docs/grove-analysis.md.
func TestAgainstEachLanguagesParser(t *testing.T) {
	root := os.Getenv("GROVE_PROJECTS")
	if !filepath.IsAbs(root) {
		t.Fatal("set GROVE_PROJECTS to the absolute path of a folder of projects")
	}
	result, err := Project(t.Context(), root, Options{MaxFiles: 1 << 30, MaxTime: 1 << 50})
	if err != nil {
		t.Fatal(err)
	}
	byOracle := map[string][]File{}
	for _, file := range result.Files {
		if file.Role != RoleDoc {
			oracle := strings.Replace(file.Language, javascript, typescript, 1)
			byOracle[oracle] = append(byOracle[oracle], File{Path: filepath.Join(root, file.Path), Language: file.Language, Role: RoleModule})
		}
	}
	for language, files := range byOracle {
		t.Run(language, func(t *testing.T) { compare(t, files, askOracle(t, language, files)) })
	}
}

// askOracle returns a line for each definition, and !path for each file that the parser rejects.
func askOracle(t *testing.T, language string, files []File) (lines []string) {
	t.Helper()
	var paths strings.Builder
	for _, file := range files {
		fmt.Fprintln(&paths, file.Path)
		if language == golang {
			lines = append(lines, goDefinitions(file.Path)...)
		}
	}
	args := map[string][]string{
		python:     {"python3", "testdata/oracle/python.py"},
		typescript: {"node", "testdata/oracle/script.cjs"},
		rust:       {"cargo", "run", "--quiet", "--manifest-path", "testdata/oracle/rust/Cargo.toml"},
	}[language]
	if args == nil {
		return lines
	}
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(paths.String()), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func goDefinitions(path string) (lines []string) {
	positions := gotoken.NewFileSet()
	file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return []string{"!" + path}
	}
	add := func(name *ast.Ident) {
		lines = append(lines, fmt.Sprintf("%s\t%d\t%s", path, positions.PositionFor(name.Pos(), false).Line, name.Name))
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			add(node.Name)
		case *ast.TypeSpec:
			add(node.Name)
		}
		_, isBody := node.(*ast.BlockStmt)
		return !isBody
	})
	return lines
}

func compare(t *testing.T, files []File, oracle []string) {
	t.Helper()
	want, got, rejected := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, line := range oracle {
		if path, ok := strings.CutPrefix(line, "!"); ok {
			rejected[path] = true
		} else {
			want[line] = true
		}
	}
	var r reader
	for _, file := range files {
		content, err := os.ReadFile(file.Path)
		if err != nil {
			t.Fatal(err)
		}
		if !rejected[file.Path] {
			r.parse(&file, content)
		}
		for _, item := range file.Items {
			got[fmt.Sprintf("%s\t%d\t%s", file.Path, item.Line, item.Name)] = true
		}
	}
	only := func(what string, these, notThose map[string]bool) int {
		lines := slices.DeleteFunc(slices.Collect(maps.Keys(these)), func(line string) bool { return notThose[line] })
		for _, line := range lines[:min(len(lines), 25)] {
			t.Log(what, line)
		}
		return len(lines)
	}
	missed, extra := only("missed", want, got), only("extra", got, want)
	found, genuine := 100-100*float64(missed)/float64(len(want)), 100-100*float64(extra)/float64(len(got))
	t.Logf("%d files (%d more rejected), %d definitions: %d missed, %d extra; %.2f%% found, %.2f%% real",
		len(files)-len(rejected), len(rejected), len(want), missed, extra, found, genuine)
	if found < 99 || genuine < 99 {
		t.Error("below 99%")
	}
}
