package gaps

import (
	"path"
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

const undocumentedChance = 0.25 // from which a module is reported

// undocumented returns the modules that the documents do not speak of. The claims must have been judged.
func (p *project) undocumented() (findings []Finding) {
	tr := p.vocabulary.translator()
	for id, module := range p.modules.entries {
		if chance(p.judgeModule(id, tr)) >= undocumentedChance {
			file := p.files[module.file].Path
			findings = append(findings, Finding{
				Kind: ActualUndocumented, File: int(module.file), Item: -1, Evidence: Evidence{Paths: []string{file}},
				Summary: "Module " + file + " is not mentioned in the declared layer",
			})
		}
	}
	return findings
}

// judgeModule returns the signals that a module is undocumented. There are none if it is mentioned, or if the
// documents have every word of its definitions. So "Adds two integers" documents a calc.py that defines add.
func (p *project) judgeModule(id int, tr *translator) []signal {
	file := &p.files[p.modules.entries[id].file]
	if p.fileNames[path.Base(file.Path)] || p.topics.hasAll(tr.termsOfName(stem(file.Path))) {
		return nil
	}
	var defined []term
	for i := range file.Items {
		if item := &file.Items[i]; item.Kind != scan.KindTest && item.Kind != "mod" {
			defined = append(defined, tr.terms(item.Words)...)
		}
	}
	described, name := share(defined, p.texts.has), spelling(stem(file.Path))
	if len(defined) == 0 || described == 1 {
		return nil
	}
	return []signal{
		{+2.82, "any module", 1},
		{-1.77, "the most weight that one claim shares with its code", float64(p.modules.peaks[id])},
		{-2.24, "the share of its definitions' words that the documents have", described},
		{-1.45, "the documents have its name as code", oneIf(p.named[name] || p.inSamples[name])},
		{+1.71, "its path says that it is plumbing", min(1, countWords(file.Path, plumbingWords))},
	}
}

var plumbingWords = strings.Fields("util utils helper helpers common error errors types typing")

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
