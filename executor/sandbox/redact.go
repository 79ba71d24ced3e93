package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/adrg/xdg"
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
	mavenSecrets = regexp.MustCompile(`(?s)<!--.*?-->|<servers>.*?</servers>|<proxies>.*?</proxies>|<properties>.*?</properties>`)
	// setting matches the start of a line that gives a value: its indentation and key, then the separator.
	setting = regexp.MustCompile(`^(\s*(?:"[^"]*"|//\S*?:[\w-]+|@[^\s=]*|[^\s=:"]+))(\s*[=:]\s*|\s+)(\S.*)$`)
	// plainValue matches a value that cannot be a credential: an address or a switch.
	plainValue = regexp.MustCompile(`^["']?((https?|file)://\S*|true|false)["']?\s*$`)
	// buildKey matches the keys that Gradle and Bundler define themselves.
	buildKey = regexp.MustCompile(`^(org\.gradle\.|kotlin\.|android\.|BUNDLE_(PATH|JOBS|WITHOUT|BUILD__))`)
)

// redact returns a settings file without its credentials. If the network is closed, the user's proxy goes too.
func redact(path string, closed bool) []byte {
	data, _ := os.ReadFile(path) // What we cannot read stays empty.
	text := userInURL.ReplaceAllString(string(data), "$1")
	if filepath.Ext(path) == ".xml" {
		return []byte(mavenSecrets.ReplaceAllString(text, ""))
	}
	// In these two, users choose the keys, so a key does not tell whether its value is a credential.
	freeKeys := filepath.Base(path) == "gradle.properties" || filepath.Base(path) == "config"
	var kept strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), "\r\n")
		parts := setting.FindStringSubmatch(line)
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "#"), strings.HasPrefix(trimmed, ";"): // A comment may hold an old token.
		case parts == nil && freeKeys:
		case parts == nil:
			kept.WriteString(line + "\n")
		case closed && strings.HasSuffix(strings.ToLower(parts[1]), "proxy"): // It would send the tool past the sandbox's proxy.
		case plainValue.MatchString(parts[3]),
			!secretName.MatchString(parts[1]) && !holdsInlineSecret(parts[3]) && (!freeKeys || buildKey.MatchString(parts[1])):
			kept.WriteString(line + "\n")
		case filepath.Ext(path) == ".yml": // Without the line, the mapping above it might be left empty, which Yarn refuses.
			kept.WriteString(parts[1] + parts[2] + "\"\"\n")
		}
	}
	return []byte(kept.String())
}

// holdsInlineSecret is true of a value that is itself a table or a command line with a credential in it.
func holdsInlineSecret(value string) bool {
	return strings.ContainsAny(value, "{=") && secretName.MatchString(value)
}
