package excerpt

import (
	"regexp"
	"strings"
)

// keptTotals is enough for a runner that gives each count a line of its own.
const keptTotals = 8

// totalsMarks are quick to search for, and each line of totals has one.
var totalsMarks = []string{"pass", "fail", "Pass", "Fail", "FAILED (", "Test", " test", " example", " runs,"}

// totalsLine matches the counts that the usual test runners print. Many print them before the
// details of the failures, or before a coverage table, and so not at the end.
var totalsLine = regexp.MustCompile(`^[\s=]*\d+ (passed|failed|passing|failing|examples?,|tests? completed|runs,|tests?,)|` +
	`^(\[\w+\] )?\s*(Tests?( Suites| Files| run)?:? +\d|Ran \d+ tests?|[#ℹ] (tests|pass|fail) \d|FAILED \(|test result:|\d+% tests passed|(Failed|Passed)! )`)

func (b *Buffer) noteTotals() {
	if !hasAny(b.line, totalsMarks) || !totalsLine.MatchString(Clean(string(b.line))) {
		return
	}
	b.totals = append(b.totals, line{b.lineStart, b.size, strings.TrimSuffix(string(b.line), "\n")})
	b.totals = b.totals[max(0, len(b.totals)-keptTotals):]
}
