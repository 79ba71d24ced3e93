package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/git"
	"agent-intercom/internal/lazy"
)

// sessionVariables describe the user's terminal, desktop or agent. Code mentions them often, and tests seldom need them.
const sessionVariables = `_ PWD OLDPWD SHLVL PS? HOST HOSTNAME HOSTTYPE NAME MAIL EDITOR VISUAL PAGER MANPATH INFOPATH BROWSER LESS* LS_COLORS LSCOLORS COLUMNS LINES
	COLORTERM TERM_* TERMINFO* TMUX* STY WINDOWID XDG_* DBUS_* DESKTOP_* GNOME_* GTK_* QT_* SSH_CLIENT SSH_CONNECTION SSH_TTY GPG_TTY GIT_* VSCODE_* ITERM_* HOMEBREW_*
	CLAUDE* GROK_* MCP_GROK_* CODEX_* OPENCODE* AGENT_INTERCOM_* __*`

var (
	identifier = lazy.Regexp(`[A-Za-z_]\w*`)
	wantsValue = lazy.Regexp(`keyerror|not set|n't set|unset|not defined|undefined|missing|required|unbound|must be|not found|not present|notpresent|empty|not configured|null or|` +
		`please (set|export|define|provide)|\b(set|export|define|needs?|no) \W?(the )?\W?[a-z0-9]+_`)
	assignment = lazy.Regexp(`(?m)^\s*(?:export\s+)?([A-Za-z_]\w*)\s*=`)
	// shellUse matches a variable in a line of bash. Its second group is there if the line copes without a value.
	shellUse = lazy.Regexp(`\$\{?([A-Za-z_]\w*)(:?[-=+])?|\bprintenv (\w+)`)
)

// lackedVariables gives the remedy for each variable that a command run by hand would have:
// one that the user has exported, or that a hidden file sets.
func (p *Plan) lackedVariables() map[string]string {
	lacked := map[string]string{}
	for _, secret := range p.Secrets {
		if !p.Sandboxed || p.Copy != nil && fspath.Within(secret, p.Copy.Root) || !strings.Contains(strings.ToLower(filepath.Base(secret)), ".env") {
			continue
		}
		for _, name := range variablesIn(secret) {
			lacked[name] = fmt.Sprintf("The sandbox shows %s, which sets %s, as an empty file. To open it, have the user run %s.", secret, name, grantCommand(GrantRead, secret))
		}
	}
	ignored := strings.Fields(sessionVariables)
	for _, name := range p.withheld {
		if !MatchesAny(ignored, name) {
			lacked[name] = fmt.Sprintf("The sandbox withholds your variable %s. To pass it, have the user run %s.", name, grantCommand(GrantEnv, name))
		}
	}
	maps.DeleteFunc(lacked, func(name, _ string) bool {
		_, passed := p.Env[name]
		return passed || len(name) < 3
	})
	return lacked
}

func variablesIn(path string) (names []string) {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 64<<10)) // What was read before an error still counts.
	for _, match := range assignment().FindAllSubmatch(start, -1) {
		// The last line of a key in base64 also ends in "=", and must not be shown as a name.
		if name := string(match[1]); name == strings.ToUpper(name) {
			names = append(names, name)
		}
	}
	return names
}

// explainVariables is certain if a line names a lacked variable and says that something is wanted.
func (p *Plan) explainVariables(output string) Limit {
	lacked := p.lackedVariables()
	var limits []Limit
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		for _, word := range identifier().FindAllString(line, -1) {
			remedy := cmp.Or(lacked[word], lacked[strings.ToUpper(word)]) // A settings library may report a variable in lower case.
			if remedy == "" {
				continue
			}
			wanted := lacked[word] != "" && wantsValue().MatchString(lower) && !isAside(lower)
			// A single word, such as DEBUG or PORT, has other meanings in a log.
			if strings.Contains(word, "_") || wanted && containsAny(lower, "env", "variable", "keyerror") {
				limits = append(limits, Limit{Text: remedy, Certain: wanted})
			}
		}
	}
	return likeliest(limits...)
}

// explainLine looks at what a line of bash itself uses.
func (p *Plan) explainLine(line, output string) Limit {
	lacked := p.lackedVariables()
	var limits []Limit
	for _, use := range shellUse().FindAllStringSubmatch(line, -1) {
		name, hasDefault := use[1]+use[3], use[2] != ""
		if remedy, ok := lacked[name]; ok && !strings.Contains(line, name+"=") {
			// With output, the line has got as far as running something, which may have failed for another reason.
			limits = append(limits, Limit{Text: remedy, Certain: !hasDefault && strings.TrimSpace(output) == ""})
		}
	}
	for _, word := range identifier().FindAllString(line, -1) { // The line may hold a program in another language.
		if strings.Contains(word, "_") && !strings.Contains(line, word+"=") {
			limits = append(limits, Limit{Text: lacked[word]})
		}
	}
	if p.Sandboxed {
		for _, path := range p.pathsIn(line) {
			limits = append(limits, p.explainPath(path, complaint{}, nil))
		}
	}
	if p.closed() && p.canMount && (connectionRefused().MatchString(strings.ToLower(output)) || strings.TrimSpace(output) == "") {
		limit := p.explainPorts(line)
		limit.Certain = limit.Text != "" && connectionRefused().MatchString(strings.ToLower(output))
		limits = append(limits, limit)
	}
	return likeliest(limits...)
}

// explainByCode finds a lacked variable that the project's code reads. That is never more than a possible cause.
func (p *Plan) explainByCode(ctx context.Context) Limit {
	lacked := p.lackedVariables()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(lacked)), func(name string) bool { return identifier().FindString(name) != name })
	if len(names) == 0 {
		return Limit{}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	reads := `([Ee][Nn][Vv][A-Za-z_:]*(\.get|\.fetch)?[.([{]["']?|\$\{?)(` + strings.Join(names, "|") + `)([^A-Za-z0-9_]|$)`
	files := "--untracked"
	if p.repo.Root == "" {
		files = "--no-index"
	}
	var found string
	_ = git.User(p.Cwd).Each(ctx, '\n', func(match string) { // It fails if there is no match.
		for _, word := range identifier().FindAllString(match, -1) {
			if found == "" && lacked[word] != "" {
				found = word
				cancel()
			}
		}
	}, "grep", files, "--exclude-standard", "-I", "-h", "-o", "-E", "--no-color", "-e", reads, "--", ".", ":!*.md", ":!.github", ":!node_modules")
	return Limit{Text: lacked[found]}
}
