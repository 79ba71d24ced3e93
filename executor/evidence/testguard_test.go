package evidence_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

func (f *fixture) write(name, text string) {
	f.Helper()
	f.check(os.MkdirAll(filepath.Dir(filepath.Join(f.dir, name)), 0o755))
	f.check(os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o644))
}

func TestFilesThatDecideTheTests(t *testing.T) {
	t.Parallel()
	guarded := strings.Fields(`src/__snapshots__/a.snap a.test.ts.snap pkg/testdata/x.json want.golden fixtures/user.json src/__mocks__/fs.js spec/a_spec.rb
		app/src/test/java/A.java CartTests.swift Shop.Tests/Cart.cs a.approved.txt features/a.feature a.cy.ts shop/tests.py regress/expected/a.out expected_output.txt conftest.py pytest.ini tox.ini
		jest.config.js vitest.config.mts playwright.config.ts .mocharc.yml phpunit.xml.dist .rspec .config/nextest.toml scripts/ci.sh tools/run-tests.js
		ui/__screenshots__/a.png baselines/a.txt cucumber.js behave.ini`)
	free := strings.Fields(`src/app.js latest.go attestation.py contest/a docs/testing.md specification.go app.py checkout.go protest.java deploy.sh expected.hpp`)
	f := folder(t, ``)
	for _, name := range slices.Concat(guarded, free) {
		f.write(name, name)
	}
	f.write("package.json", `{"scripts": {"test": "node tools/run-tests.js src/app.js"}}`)
	f.begin(evidence.Options{})
	f.check(f.task.GuardTestCommand(t.Context(), "sh ./scripts/ci.sh && python app.py && npm test"))
	guardedThoughNew := list("sub/conftest.py", "pytest.py", "unittest/__main__.py")
	for _, name := range slices.Concat(guarded, free, guardedThoughNew, list("new_test.go", "testdata/new.json", "plugins/pytest.py")) {
		f.write(name, "changed")
	}
	f.equal(f.worker(``).TestsChanged, slices.Sorted(slices.Values(slices.Concat(guarded, guardedThoughNew))))
}

func TestOnlyThePartOfABuildFileThatConcernsTests(t *testing.T) {
	t.Parallel()
	// In each file, DEP may change and RUN may not.
	files := map[string]string{
		"package.json":      "\ufeff" + `{"scripts": {"test": "npm run unit", "unit": "jest RUN", "build": "DEP"}, "dependencies": {"testing-library": "DEP"}}`,
		"a/package.json":    `{"jest": {"testPathIgnorePatterns": ["RUN"]}, "version": "DEP"}`,
		"b/package.json":    `{"scripts": {"e2e": "cypress RUN", "build": "DEP", "start": "DEP"}}`,
		"b/Makefile":        "build:\n\tcc DEP\nci: build\n\t./RUN\n",
		"pyproject.toml":    "[project.optional-dependencies]\r\ntest = [\"DEP\"]\r\n[tool.pytest.ini_options]\r\naddopts = \"RUN\"\r\n[tool.ruff]\r\nx = \"DEP\"\r\n",
		".npmrc":            "fund=DEP\nscript-shell=RUN\n",
		".mvn/maven.config": "-Drevision=DEP\n-DskipTests=RUN\n",
		"rules.mk":          "build:\n\tcc DEP\ncheck:\n\t./RUN\n",
		"BUILD.bazel":       "go_library(\n  deps = [DEP],\n)\ngo_test(\n  srcs = [RUN],\n)\n",
		"setup.cfg":         "[metadata]\nname = DEP\n[tool:pytest]\naddopts = RUN\n",
		"Cargo.toml":        "[lib]\ntest = RUN\n[dev-dependencies]\nproptest = \"DEP\"\n",
		"Makefile":          "build:\n\tcc DEP\n\ntest: build\n\t./RUN\nlatest:\n\techo DEP\n",
		"build.gradle":      "dependencies {\n  testImplementation 'DEP'\n}\ntasks.withType(Test) {\n  exclude 'RUN'\n}\n",
		"pom.xml":           "<dependency>\n  <version>DEP</version>\n  <scope>test</scope>\n</dependency>\n<plugin>\n  <artifactId>maven-surefire-plugin</artifactId>\n  <configuration>RUN</configuration>\n</plugin>\n",
		"vite.config.ts":    "export default {\n  plugins: [DEP],\n  test: {\n    exclude: ['RUN'],\n  },\n}\n",
		"src/lib.rs":        "fn a() { DEP }\n\n#[cfg(test)]\nmod tests {\n    fn t() {\n        RUN\n    }\n}\n\nfn b() { DEP }\n",
	}
	f := folder(t, ``)
	var names []string
	change := func(replacer *strings.Replacer) []string {
		for name, text := range files {
			f.write(name, replacer.Replace(text))
		}
		return f.worker(``).TestsChanged
	}
	for name, text := range files {
		f.write(name, text)
		names = append(names, name)
	}
	slices.Sort(names)
	f.begin(evidence.Options{})
	f.check(f.task.GuardTestCommand(t.Context(), "cd b && npm run build && npm run e2e && make build ci"))
	f.equal(change(strings.NewReplacer("DEP", "2")), list())
	f.equal(change(strings.NewReplacer("RUN", "true")), names)
	f.equal(change(strings.NewReplacer("RUN", "true", "DEP", "3")), list())
	f.equal(f.report().TestsChanged, names)
}
