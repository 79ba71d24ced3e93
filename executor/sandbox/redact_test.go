package sandbox

import (
	"testing"
)

func TestRegistrySettingsKeepTheirAddresses(t *testing.T) {
	w := newWorld(t)
	for name, c := range map[string]struct{ text, want string }{
		".npmrc": {
			"\ufeffregistry=https://u:dummy@npm.test/\r\n@a:registry = https://a.test\r\n//npm.test:8443/:_authToken=dummy\n_auth = dummy\n; old dummy\nhttps-proxy=http://proxy.test\nnode-linker=hoisted\n",
			"registry=https://npm.test/\n@a:registry = https://a.test\nnode-linker=hoisted\n",
		},
		".yarnrc.yml":         {"npmScopes:\n  a:\n    npmRegistryServer: \"https://a.test\"\n    npmAuthToken: dummy\n", "npmScopes:\n  a:\n    npmRegistryServer: \"https://a.test\"\n    npmAuthToken: \"\"\n"},
		"query/.npmrc":        {"registry=https://npm.test/?token=dummy\n@a:registry=https://u:du/mmy@a.test\n@b:registry=https://b.test:8443/@b\n", "registry=https://npm.test/\n@a:registry=https://a.test\n@b:registry=https://b.test:8443/@b\n"},
		"path/.npmrc":         {"registry=https://npm.test/dummyDUMMY123456/npm-releases-local-2/\n", "registry=https://npm.test/withheld/npm-releases-local-2/\n"},
		"block/.yarnrc.yml":   {"npmAuthToken: >-\n  dummy\nnpmAuthIdent:\n  u:dummy\nnodeLinker: pnp\n", "npmAuthToken: \"\"\nnpmAuthIdent: \"\"\nnodeLinker: pnp\n"},
		"a/gradle.properties": {"slack=https://hooks.test/dummy\norg.gradle.project.nexus=dummy\n", ""},
		"pip.conf":            {"[global]\nindex-url = https://u:dummy@pypi.test/simple\n", "[global]\nindex-url = https://pypi.test/simple\n"},
		"gradle.properties":   {"org.gradle.jvmargs=-Xmx2g\nrepoUrl=https://m.test\nnexusPw=dummy\nsigning=a\\\ndummy\n", "org.gradle.jvmargs=-Xmx2g\nrepoUrl=https://m.test\n"},
		"config":              {"---\nBUNDLE_GEMS__TEST: \"u:dummy\"\nBUNDLE_PATH: \"vendor\"\n", "BUNDLE_PATH: \"vendor\"\n"},
		"mirror/config":       {"BUNDLE_MIRROR__HTTPS://GEMS__TEST/: \"https://m.test\"\nBUNDLE_HTTPS://GEMS__TEST/: \"u:dummy\"\n", "BUNDLE_MIRROR__HTTPS://GEMS__TEST/: \"https://m.test\"\n"},
		"config.toml":         {"[registries]\na = { index = \"x\", token = \"dummy\" }\n[build]\njobs = 2\n", "[registries]\n[build]\njobs = 2\n"},
		"settings.xml":        {"<settings><servers>\n<server>dummy</server></servers><mirror>https://m.test</mirror></settings>", "<settings><mirror>https://m.test</mirror></settings>"},
	} {
		w.Write(name, c.text)
		if got := string(redact(w.Path(name), true)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
