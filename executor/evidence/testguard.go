package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/lazy"
)

var (
	// inTestFolder matches the folders of tests, fixtures and expected output, in a path in lower case.
	inTestFolder = pattern(`(^|/)(tests?|spec|e2e|cypress|t|testdata|test[-_](data|fixtures|resources|utils|helpers)|fixtures?|goldens?|` +
		`snapshots|cassettes|expected|step_definitions|__(tests?|mocks|(test)?fixtures|snapshots|image_snapshots|file_snapshots|screenshots|goldens?)__|_snaps|baselines|[^/]*-snapshots|[^/]*\.tests?|` +
		`(android|integration[-_]?|unit[-_]?)tests?|testfixtures)/`)
	// isTestFile matches the name of a test or of its expected output, in lower case.
	isTestFile = pattern(`^(test[-_].*|tests?\.[a-z]+|expected([-_].*)?\.(txt|out|json|csv|xml|html|ya?ml))$|[-_.](tests?|spec|cy|e2e|unittest)(-d)?\.[a-z]|\.(approved|verified|golden|snap)\.|` +
		`\.(snap|snapshot|ambr|golden|expected|feature|bats|t|txtar)$`)
	// isTestClass matches the name of a test in the languages that write it as a class.
	isTestClass = pattern(`[a-z0-9](Tests?|Spec|IT|Suite)\.(java|kt|scala|groovy|cs|fs|swift|php|m|mm)$|[a-z]Tests/`)
	// isRunnerSettings matches the files that a test runner reads of its own accord, in lower case.
	isRunnerSettings = pattern(`^(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|(site|user)customize\.py|` +
		`(jest|vitest|playwright|cypress|karma|ava|wdio|web-test-runner)[-.](e2e\.|conf|setup|workspace).*|setuptests\..*|\.(mocharc|nycrc|c8rc|taprc).*|jasmine\.json|` +
		`\.rspec|phpunit.*\.xml(\.dist)?|nextest\.toml|junit-platform\.properties|testng\.xml|.*\.runsettings|.*\.xctestplan|dart_test\.yaml|` +
		`cucumber\.(js|cjs|mjs|json|ya?ml)|behave\.ini|(behat|codeception)\.yml|nightwatch\.conf\..*|\.proverc)$`)
	// replacesRunner matches, below the working folder, a module that "python -m" would run in place of the installed one.
	replacesRunner = pattern(`^(pytest|unittest|doctest|nose2|tox|nox|coverage)(\.py|/__(init|main)__\.py)$`)
	// isTestScript matches a file that a test command may name, and that is not the code under test.
	isTestScript = pattern(`(?i)\.(sh|bash|zsh)$|(^|/|[-_.])(run)?(tests?|checks?|verify|ci)([-_.][^/]*)?$`)
)

// decidesTests reports whether the latest change to a file can turn a failing test into a passing
// one without mending the code. net is the task's whole change to that file.
func (w *work) decidesTests(ctx context.Context, name string, net, latest delta) (bool, error) {
	lower := strings.ToLower(name)
	base, existed := path.Base(lower), net.Before.covered() && net.Before.isFile()
	switch {
	case inCache(lower, ""):
		return false, nil
	case isRunnerSettings(base), !existed && replacesRunner(strings.TrimPrefix(name, w.Sub+"/")):
		return true, nil
	case w.TestScripts[name] || inTestFolder(lower) || isTestFile(base) || isTestClass(name):
		return existed, nil
	}
	testPart := w.testPartOf(base)
	if testPart == nil || !existed && path.Ext(base) == ".rs" {
		return false, nil
	}
	var parts [3]string
	for i, e := range [...]entry{net.Before, latest.Before, latest.After} {
		if !e.saved() || e.Size > maxDiffSize {
			continue
		}
		text, err := w.store.contents(ctx, e.Blob)
		if err != nil {
			return false, err
		}
		parts[i] = testPart(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
	}
	original, before, after := parts[0], parts[1], parts[2]
	if path.Ext(base) == ".rs" && original == "" {
		return false, nil // The file had no tests, so these are new ones.
	}
	return after != before && after != original, nil
}

// testPartOf returns a function that picks what concerns the tests from a file which also holds
// other things, such as dependencies. It is nil for any other file.
func (w *work) testPartOf(base string) func(text string) string {
	switch base {
	case "package.json", "composer.json", "deno.json", "deno.jsonc":
		return w.testKeys
	case "pyproject.toml", "setup.cfg", "cargo.toml", "bunfig.toml", "hatch.toml":
		return testSections
	case "makefile", "gnumakefile", "justfile", "rakefile", "taskfile.yml", "taskfile.yaml", "cmakelists.txt", "meson.build",
		"pom.xml", "build.gradle", "build.gradle.kts", "build.sbt", "mix.exs",
		"build.bazel", ".bazelrc", "package.swift", "build.zig", "project.clj", "maven.config", "gradle.properties":
		return w.testBlocks
	case ".npmrc":
		return npmScriptSettings
	}
	switch {
	case strings.HasPrefix(base, "vite.config."), path.Ext(base) == ".mk":
		return w.testBlocks
	case path.Ext(base) == ".rs":
		return rustTests
	}
	return nil
}

var (
	mentionsTests = pattern(`(?i)(^|[^a-z]|pre|post|py|skip|vi|c)(tests?|testing|check|verify|spec|tox|coverage|surefire|failsafe)([^a-z]|$)|[a-z](?-i:Tests?)\b|\btest(?-i:[A-Z])`)
	// isTestDependency matches the lines of a build file that only add a library for the tests.
	isTestDependency = pattern(`(?i)test(implementation|compile|runtime|api)|<(scope|groupid)>|<artifactid>[^<]*tests?[^<]*<|% test|only: |dependencies`)
	runnerKeys       = []string{"jest", "mocha", "ava", "tap", "nyc", "c8", "vitest", "test"}
)

// manifest is the part of a JSON manifest that names commands.
type manifest struct{ Scripts, Tasks map[string]json.RawMessage }

// testScripts gives the scripts that are named for tests or are among targets, and those that they call.
func (m manifest) testScripts(targets map[string]bool) map[string]string {
	all := map[string]string{}
	for _, scripts := range []map[string]json.RawMessage{m.Scripts, m.Tasks} {
		for name, command := range scripts {
			all[name] = string(command)
		}
	}
	chosen := map[string]string{}
	pending := slices.DeleteFunc(sortedKeys(all), func(name string) bool { return !mentionsTests(name) && !targets[name] })
	for ; len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		if _, done := chosen[name]; !done && all[name] != "" {
			chosen[name] = all[name]
			pending = append(pending, shellWords(all[name])...)
		}
	}
	return chosen
}

func (w *work) testKeys(text string) string {
	var m manifest
	var keys map[string]any
	if errors.Join(json.Unmarshal([]byte(text), &m), json.Unmarshal([]byte(text), &keys)) != nil {
		return text
	}
	var part strings.Builder
	if scripts := m.testScripts(w.TestTargets); len(scripts) > 0 {
		fmt.Fprintln(&part, scripts)
	}
	for _, key := range runnerKeys {
		if value, set := keys[key]; set {
			fmt.Fprintln(&part, key, value)
		}
	}
	return part.String()
}

// testSections picks the sections of a TOML or INI file that are named for tests, and lines such as "test = false".
func testSections(text string) string {
	var part strings.Builder
	var inTests, inDependencies bool
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[") {
			inDependencies = strings.Contains(line, "dependenc") || strings.Contains(line, "extras")
			inTests = !inDependencies && mentionsTests(line)
		}
		key, _, _ := strings.Cut(line, "=")
		isSwitch := slices.Contains([]string{"test", "doctest", "autotests", "harness"}, strings.TrimSpace(key))
		if (inTests || isSwitch && !inDependencies) && strings.TrimSpace(line) != "" {
			part.WriteString(strings.TrimSpace(line) + "\n")
		}
	}
	return part.String()
}

// testBlocks picks each line of a build file that speaks of tests or starts a rule that verify
// names, with the lines that are indented under it.
func (w *work) testBlocks(text string) string {
	var part strings.Builder
	blockIndent := -1
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		if content == "" || strings.HasPrefix(content, "#") || strings.HasPrefix(content, "//") || strings.HasPrefix(content, ".PHONY") {
			continue
		}
		if indent := len(line) - len(strings.TrimLeft(line, " \t")); blockIndent < 0 || indent <= blockIndent {
			blockIndent = -1
			rule, _, isRule := strings.Cut(content, ":")
			if isRule && w.TestTargets[strings.TrimSpace(rule)] || mentionsTests(content) && !isTestDependency(content) {
				blockIndent = indent
			}
			if strings.Contains(content, "surefire") || strings.Contains(content, "failsafe") {
				blockIndent = max(indent-1, 0) // A Maven plugin's settings stand beside its name.
			}
		}
		if blockIndent >= 0 {
			part.WriteString(content + "\n")
		}
	}
	return part.String()
}

// npmScriptSettings picks the lines of an .npmrc that decide whether and how scripts run.
func npmScriptSettings(text string) string {
	var part strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "script-shell") || strings.HasPrefix(line, "node-options") {
			part.WriteString(line + "\n")
		}
	}
	return part.String()
}

var rustTestModule = lazy.Regexp(`(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*(?:pub )?mod \w+(?:;| \{.*?^\})`)

// rustTests picks the test modules, which Rust keeps in the file that they test.
func rustTests(text string) string {
	return strings.Join(strings.Fields(strings.Join(rustTestModule().FindAllString(text, -1), " ")), " ")
}

// isBuildTarget is true of a script or rule that a fix may well have to change, even if verify runs it.
var isBuildTarget = oneOf(`all build compile generate install setup clean`)

// GuardTestCommand counts the scripts that a verify command runs among the files that decide the
// tests' outcome: those that it names, and those that the test scripts of package.json name. It does
// the same for what the command runs by name, as in "npm run unit" or "make ci".
func (t *Task) GuardTestCommand(ctx context.Context, command string) error {
	return t.do(ctx, func(w *work) error {
		words := shellWords(command)
		for _, word := range words {
			if !isBuildTarget(word) && !w.TestTargets[word] {
				w.TestTargets[word], w.dirty = true, true
			}
		}
		if e := w.last[child(w.Sub, "package.json")]; e.saved() && e.Size <= maxDiffSize {
			text, err := w.store.contents(ctx, e.Blob)
			if err != nil {
				return err
			}
			var m manifest
			_ = json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &m) // A broken one runs nothing.
			for _, script := range m.testScripts(w.TestTargets) {
				words = append(words, shellWords(script)...)
			}
		}
		for i, word := range words {
			name, _ := below(w.Checkout.Root, absolute(filepath.Join(w.Checkout.Root, w.Sub), word))
			isProgram := i == 0 && strings.Contains(word, "/")
			if w.last[name].isFile() && !w.TestScripts[name] && (isTestScript(name) || isProgram && path.Ext(name) == "") {
				w.TestScripts[name], w.dirty = true, true
			}
		}
		return nil
	})
}
