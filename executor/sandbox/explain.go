package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agent-intercom/executor/remedy"
	"agent-intercom/executor/sandbox/proxy"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lazy"
)

// Limit is a limit of the sandbox that a failure may be due to. The zero value means none.
type Limit struct {
	// Text names the limit, and says how to lift it.
	Text string
	// Certain means that the failure itself names what was refused, so that no change to the code would help.
	// Otherwise the limit is only a possible cause.
	Certain bool
	// Remedy follows Text, if lifting the limit takes an argument that each interface has its own name for.
	Remedy remedy.Remedy
}

// PossibleLimit starts the hint for a limit that is not certain.
const PossibleLimit = "The failure may be due to a limit, and not to the code. "

// Hint is the text, with how sure it is.
func (l Limit) Hint() string {
	if l.Certain {
		return l.Text
	}
	return PossibleLimit + l.Text
}

// likeliest is the first certain limit, or else the first possible one.
func likeliest(limits ...Limit) (first Limit) {
	for _, limit := range limits {
		if limit.Certain {
			return limit
		}
		if first.Text == "" {
			first = limit
		}
	}
	return first
}

// Explain says which limit a command's output points to.
func (p *Plan) Explain(output string) Limit {
	return likeliest(p.explainFiles(output), p.explainNetwork(output), p.explainVariables(output), p.explainRegistries(output))
}

// ExplainFailure is Explain for a line of bash that has failed, and the hosts that it was refused.
// It also looks at the line itself, and at which variables the project's code reads.
func (p *Plan) ExplainFailure(ctx context.Context, line, output string, refused []string) Limit {
	limit := likeliest(explainRefused(output, refused), p.Explain(output), p.explainLine(line, output))
	if limit.Text == "" {
		return p.explainByCode(ctx)
	}
	return limit
}

// grantCommand is the command that lifts a limit, quoted for a shell.
func grantCommand(kind GrantKind, value string) string {
	if !plainWord().MatchString(value) {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return fmt.Sprintf("`%s grant %s %s`", host.Product, kind, value)
}

var plainWord = lazy.Regexp(`^[\w./:@+-]+$`)

// RefusedHosts names the hosts that the sandbox has refused, and says how to open them.
func RefusedHosts(hosts []string, certain bool) Limit {
	return Limit{
		Text: "The sandbox refused the network to " + strings.Join(hosts, ", ") + ".", Certain: certain,
		Remedy: remedy.AllowHosts.With(`"`+strings.Join(hosts, `", "`)+`"`, grantCommand(GrantHost, hosts[0])),
	}
}

// explainRefused is certain if the output shows the refusal. A tool may also have called home, and carried on without an answer.
func explainRefused(output string, refused []string) Limit {
	if len(refused) == 0 {
		return Limit{}
	}
	shown := anyLine(strings.ToLower(output), func(line string) bool {
		namesHost := slices.ContainsFunc(refused, func(name string) bool { return strings.Contains(line, name) })
		return !isAside(line) && (proxyRefusal().MatchString(line) || namesHost && containsAny(line, "err", "fail", "could not", "unable", "refused"))
	})
	return RefusedHosts(refused, shown)
}

var (
	proxyRefusal = lazy.Regexp(`sandbox refused|tunnel.*(fail|403)|proxyerror|proxyconnect|403:? forbidden|(error|code|status|response):? e?403`)
	// unresolved matches how the usual tools report a name that they cannot look up. Its group is the name, if they give it.
	unresolved = lazy.Regexp(`(?:could not resolve host(?:name)?:?|eai_again|enotfound|unknownhostexception:|dial tcp: lookup|failed to resolve) '?([a-z0-9][a-z0-9.-]*\.[a-z]+)` +
		`|temporary failure in name resolution|network is unreachable|enetunreach`)
	connectionRefused = lazy.Regexp(`connection refused|econnrefused|(couldn't|could not|can't|failed to) connect`)
	// highPort leaves out the ports that cannot be allowed, which are also the likeliest to be line numbers.
	highPort = lazy.Regexp(`\b\d{4,5}\b`)
)

// explainNetwork covers the tools that go past the proxy, and so find no name server and none of the user's listeners.
func (p *Plan) explainNetwork(output string) Limit {
	if !p.closed() {
		return Limit{}
	}
	var limits []Limit
	lower := strings.ToLower(output)
	for line := range strings.Lines(lower) {
		match := unresolved().FindStringSubmatch(line)
		switch {
		case match == nil, strings.HasSuffix(match[1], ".invalid"): // Such a name resolves nowhere.
		case match[1] != "" && !proxy.Allows(p.Hosts, match[1]):
			limits = slices.Insert(limits, 0, RefusedHosts(match[1:2], !isAside(line)))
		default:
			limits = append(limits, Limit{Text: "The sandbox reaches other hosts only through the proxy in HTTPS_PROXY", Certain: !isAside(line), Remedy: remedy.OpenNetwork.With()})
		}
	}
	if p.canMount && connectionRefused().MatchString(lower) {
		limits = append(limits, p.explainPorts(lower))
	}
	return likeliest(limits...)
}

// explainPorts looks in text for a port on which one of the user's programs listens.
func (p *Plan) explainPorts(text string) Limit {
	var limits []Limit
	listening := listeningPorts()
	for line := range strings.Lines(text) {
		for _, port := range highPort().FindAllString(line, -1) {
			address := proxy.Localhost + ":" + port
			allowed := slices.ContainsFunc(p.Hosts, func(h proxy.Host) bool { return h.String() == address })
			if slices.Contains(listening, port) && !allowed {
				limits = append(limits, RefusedHosts([]string{address}, connectionRefused().MatchString(line) && !isAside(line)))
			}
		}
	}
	return likeliest(limits...)
}

// isAside is true of a line, in lower case, that may name a limit without having failed by it.
func isAside(line string) bool { return survived().MatchString(line) || quotesTest().MatchString(line) }

var (
	// survived matches a report of something that the command got over.
	survived = lazy.Regexp(`\b(warn|warning|skip|skipped|skipping|ignored|ignoring|falling back|using default|defaulting|passed)\b|--- pass|^\s*(ok|✓|✔) `)
	// quotesTest matches a test's title, a line of its code, and the text that it expects. A test of how
	// a program reports a missing variable or file has those words in all three, whatever made it fail.
	quotesTest = lazy.Regexp(`^\s*(not ok |# subtest|--- fail|=== (run|name|cont|pause) |[✕✖✗×●▶] |\d+\) |fail .* > |>? *\d+ ?\| )|test\w*\[\w+\]` +
		`|raises\w*\(|tothrow|\b(want|wanted|expected|regex)\b[^"']{0,30}["']`)
)

func anyLine(text string, matches func(string) bool) bool {
	for line := range strings.Lines(text) {
		if matches(line) {
			return true
		}
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
