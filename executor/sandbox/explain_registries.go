package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/lazy"
)

var (
	loginRefused    = lazy.Regexp(`(?i)\b(e401|eneedauth)\b|401:? (unauthorized|client error)|(http error|status code:?) 401`)
	unknownProperty = lazy.Regexp(`(?i)(?:unknown property|could not find property|cannot get non-null property) '([\w.-]+)'`)
)

// explainRegistries covers the failures that come from a redacted settings file, none of which names that file.
func (p *Plan) explainRegistries(output string) Limit {
	var files []string
	for _, m := range p.Mounts {
		if m.Access == Redacted {
			files = append(files, m.Path)
		}
	}
	if property := unknownProperty().FindStringSubmatch(output); property != nil {
		for _, file := range files {
			whole, _ := os.ReadFile(file) // What we cannot read sets nothing.
			if filepath.Base(file) == "gradle.properties" && sets(whole, property[1]) && !sets(redact(file, p.closed()), property[1]) {
				return Limit{Text: fmt.Sprintf("The sandbox hides %s in %s. To open it, have the user run %s.", property[1], file, grantCommand(GrantRead, file)), Certain: true}
			}
		}
	}
	// Without an open host, the refusal came from a server of the tests' own.
	if len(files) == 0 || p.closed() && len(p.Hosts) == 0 || !loginRefused().MatchString(output) {
		return Limit{}
	}
	return Limit{Text: fmt.Sprintf("The sandbox hides the credentials in %s. To open one, have the user run %s.", strings.Join(files, ", "), grantCommand(GrantRead, files[0]))}
}

// sets reports whether a settings file gives a key a value.
func sets(file []byte, key string) bool {
	return slices.ContainsFunc(strings.Split(string(file), "\n"), func(line string) bool {
		parts := setting().FindStringSubmatch(line)
		return parts != nil && strings.TrimSpace(parts[1]) == key
	})
}
