package gaps

import (
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

// undocumented returns the modules whose name and definitions the documents never speak of.
func (p *project) undocumented() (findings []Finding) {
	tr := p.vocabulary.translator()
	for _, f := range p.order {
		if file := &p.files[f]; file.Role == scan.RoleModule && !isAuxiliary(file.Path) && !p.isDocumented(file, tr) {
			findings = append(findings, Finding{
				Kind: ActualUndocumented, File: f, Item: -1, Evidence: Evidence{Paths: []string{file.Path}},
				Summary: "Module " + file.Path + " is not mentioned in the declared layer",
			})
		}
	}
	return findings
}

// isAuxiliary reports whether a module is a sample, another's code or a part of the build.
func isAuxiliary(file string) bool {
	return strings.Contains(file, ".config.") || strings.HasSuffix(file, ".d.ts") || slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
		switch strings.Trim(part, "_") {
		case "example", "examples", "testdata", "fixtures", "test", "tests", "mocks", "benches", "benchmarks", "docs", "vendor",
			"third_party", "build.rs", "setup.py":
			return true
		}
		return false
	})
}

// isDocumented holds if one sentence has all words of the module's name, if the documents spell out one of its
// definitions, or if they describe most of them. So "Adds two integers" documents a calc.py that defines add.
func (p *project) isDocumented(file *scan.File, tr *translator) bool {
	name := tr.termsOfName(stem(file.Path))
	if len(name) == 0 || p.texts.hasAll(name) || p.named[spelling(stem(file.Path))] {
		return true
	}
	var definitions, described int
	for i := range file.Items {
		item := &file.Items[i]
		if item.Kind == scan.KindTest || item.Kind == "mod" || item.Parent != "" {
			continue
		}
		if item.Words != item.Name && p.named[spelling(item.Name)] {
			return true
		}
		definitions++
		if p.texts.hasAll(tr.terms(item.Words)) {
			described++
		}
	}
	return definitions == 0 || 2*described > definitions
}
