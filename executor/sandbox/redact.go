package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/lazy"
)

// registrySettings are the files that hold both the address of a package registry, which builds need, and its token.
func registrySettings() []string {
	paths := under(home(), ".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".pip/pip.conf", ".condarc",
		".cargo/config.toml", ".bundle/config", ".m2/settings.xml", ".gradle/gradle.properties")
	paths = append(paths, under(xdg.ConfigHome, "pip/pip.conf", "uv/uv.toml", "pnpm/rc")...)
	for variable, name := range map[string]string{
		"NPM_CONFIG_USERCONFIG": ".", "npm_config_userconfig": ".", "PIP_CONFIG_FILE": ".", "CARGO_HOME": "config.toml", "GRADLE_USER_HOME": "gradle.properties",
	} {
		if path := os.Getenv(variable); filepath.IsAbs(path) {
			paths = append(paths, filepath.Join(path, name))
		}
	}
	return paths
}

var (
	mavenSecrets = lazy.Regexp(`(?s)<!--.*?-->|<servers\b.*?</servers\s*>|<proxies\b.*?</proxies\s*>|<properties\b.*?</properties\s*>`)
	// setting matches a line that gives a value. Its groups are the indented key, the separator and the value.
	setting = lazy.Regexp(`^(\s*(?:"[^"]*"|//\S*?:[\w-]+|@[^\s=]*|BUNDLE_\S*[^\s:]|[^\s=:"]+))(\s*[=:]\s*|\s+)(\S.*)$`)
	// yarnLogin matches a key of Yarn's that holds a credential, whose value may start on the next line.
	yarnLogin = lazy.Regexp(`^(\s*["']?npmAuth(?:Token|Ident)["']?):`)
	// plainValue matches an address or a switch.
	plainValue = lazy.Regexp(`^["']?((\w+\+)?(https?|file)://\S*|true|false)["']?\s*$`)
	// buildKey matches the keys that Gradle and Bundler define themselves.
	buildKey = lazy.Regexp(`^(org\.gradle\.|kotlin\.|android\.|BUNDLE_(PATH|JOBS|WITHOUT|BUILD__))`)
)

// redact returns a settings file without its credentials. If the network is closed, the user's proxy goes too.
func redact(path string, closed bool) []byte {
	data, _ := os.ReadFile(path) // What we cannot read stays empty.
	text := withoutURLSecrets(strings.TrimPrefix(string(data), "\ufeff"))
	if filepath.Ext(path) == ".xml" {
		return []byte(mavenSecrets().ReplaceAllString(text, ""))
	}
	// In these two, users choose the keys, so a key does not tell whether its value is a credential.
	freeKeys := filepath.Base(path) == "gradle.properties" || filepath.Base(path) == "config"
	var kept strings.Builder
	removed := "" // the line of a removed setting, while its value may go on below
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") { // A comment may hold an old token.
			continue
		}
		if removed != "" && (trimmed == "" || indentation(line) > indentation(removed)) {
			continue
		}
		removed = ""
		parts := setting().FindStringSubmatch(yarnLogin().ReplaceAllString(line, "$1: value"))
		switch {
		case parts == nil && freeKeys:
		case parts == nil:
			kept.WriteString(line + "\n")
		case closed && strings.HasSuffix(strings.ToLower(parts[1]), "proxy"): // It would send the tool past the sandbox's proxy.
			removed = line
		case isHarmless(parts[1], parts[3], freeKeys):
			kept.WriteString(line + "\n")
		case filepath.Ext(path) == ".yml": // Without the line, the mapping above it might be left empty, which Yarn refuses.
			removed = line
			kept.WriteString(parts[1] + parts[2] + "\"\"\n")
		default:
			removed = line
		}
	}
	return []byte(kept.String())
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// isHarmless reports whether a setting holds no credential.
func isHarmless(key, value string, freeKeys bool) bool {
	if plainValue().MatchString(value) {
		return !strings.Contains(strings.ToLower(key+value), "hook") // A webhook's address is its credential.
	}
	// A value may itself be a table or a command line with a credential in it.
	if secretName().MatchString(key) || strings.ContainsAny(value, "{=:") && secretName().MatchString(value) {
		return false
	}
	return !freeKeys || buildKey().MatchString(key) && !strings.HasPrefix(key, "org.gradle.project.")
}

var (
	// userInURL matches the user and password in a URL. A password may have a slash, unless it would then read as a port and a path.
	userInURL = lazy.Regexp(`://(?:[^/\s"'<]*|[^/\s"'<:[]+:\d*[^\d/\s"'<,|][^\s"'<@]*)@`)
	// webAddress matches a URL. Its groups are the server and the path, which leaves out the query.
	webAddress = lazy.Regexp(`(https?://[^/\s"'<,|?]+)([^\s"'<,|?]*)(?:\?[^\s"'<,|]*)?`)
	longWord   = lazy.Regexp(`[\w-]{16,}`)
	hexToken   = lazy.Regexp(`[0-9a-f-]{32}`)
)

// withoutURLSecrets takes from each URL in a text the places in which registries put a token: the user, the query, and a random word in the path.
func withoutURLSecrets(text string) string {
	return webAddress().ReplaceAllStringFunc(userInURL().ReplaceAllString(text, "://"), func(address string) string {
		parts := webAddress().FindStringSubmatch(address)
		return parts[1] + longWord().ReplaceAllStringFunc(parts[2], func(word string) string {
			mixesCases := word != strings.ToLower(word) && word != strings.ToUpper(word)
			if mixesCases && strings.ContainsAny(word, "0123456789") || hexToken().MatchString(word) {
				return "withheld"
			}
			return word
		})
	})
}
