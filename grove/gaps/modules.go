package gaps

import (
	"iter"
	"path"
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

// moduleFindings returns the modules that the documents do not seem to speak of. A module is passed over if they have its
// file name, if a heading has its name, or if they have every word of its definitions. So "Adds two integers"
// documents a calc.py that defines add. The less of those words they have, the earlier a module comes.
func (p *Project) moduleFindings() (findings []Finding) {
	tr := p.translator
	for _, at := range p.modules.entries {
		file := p.files[at.File]
		if p.fileNames[path.Base(file.Path)] || p.topics.hasAll(tr.terms(strings.Join(scan.Words(stem(file.Path)), " "))) {
			continue
		}
		var defined, described int
		for item := range definitions(file) {
			for _, t := range tr.terms(item.Words) {
				defined++
				if p.texts.has(t) {
					described++
				}
			}
		}
		if described < defined {
			findings = append(findings, Finding{
				Kind: ActualUndocumented, Place: at, Subject: file.Path, Evidence: Evidence{Paths: []string{file.Path}},
				Rank: rankModule + 99*described/defined,
			})
		}
	}
	return findings
}

func definitions(file *scan.File) iter.Seq[*scan.Item] {
	return func(yield func(*scan.Item) bool) {
		for i := range file.Items {
			if item := &file.Items[i]; item.Kind != scan.KindTest && item.Kind != "mod" && !yield(item) {
				return
			}
		}
	}
}

// moduleQuery holds the words of a module's name and of its definitions.
func (p *Project) moduleQuery(file *scan.File) (query []word) {
	tr := p.translator
	add := func(terms []term, weight float32) {
		for _, t := range terms {
			query = addWords(query, word{term: t, weight: weight})
		}
	}
	add(tr.termsOfName(stem(file.Path)), asName)
	for item := range definitions(file) {
		add(tr.terms(item.Words), inHeading)
	}
	return query
}

// isAuxiliary reports whether a module is a sample, another's code or a part of the build.
func isAuxiliary(file string) bool {
	return strings.Contains(file, ".config.") || strings.HasSuffix(file, ".d.ts") || slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
		switch strings.Trim(part, "_") {
		case "example", "examples", "testdata", "fixtures", "test", "tests", "mocks", "benches", "benchmark", "benchmarks",
			"scripts", "xtask", "docs", "vendor", "third_party", "build.rs", "setup.py":
			return true
		}
		return false
	})
}
