package sandbox

import (
	"net"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/executor/tools/words"
)

func TestExplain(t *testing.T) {
	w := rig.New(t).WithHome("Zoë's home").With("SHOP_SETTINGS=dummy", "DEBUG=1", "READ_QUIETLY=dummy")
	w.Adopt()
	w.Write("~/.aws/credentials", "x")
	w.Write("~/.gradle/gradle.properties", "nexusUser=dummy\n")
	w.Write("settings.py", "mode = os.environ.get('READ_QUIETLY')\n")
	commit(w)
	w.Write("my app/.env", "x")
	w.Write("config/.env", "export DATABASE_URL=dummy\n")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	p := plan(w, Request{AllowHosts: []string{"registry.test"}})
	type failure struct{ line, output, refused string }
	certain := func(text string) Limit { return Limit{Text: text, Certain: true} }
	possible := func(text string) Limit { return Limit{Text: text} }
	unexplained := possible("grant env READ_QUIETLY") // Only the project's code points to it.
	for f, want := range map[failure]Limit{
		{output: "/usr/bin/touch: cannot touch '/opt/x/y': Read-only file system"}:                 certain("grant write /opt/x/"),
		{output: "touch: cannot touch " + w.Path("~/notes") + ": Read-only file system"}:           certain(w.Path("~/notes")),
		{output: "cat: " + w.Path("~/.aws/credentials") + ": No such file or directory"}:           certain("grant read"),
		{output: "open " + w.Path("my app/.env") + ": read-only file system"}:                      certain("my app/.env"),
		{output: "loaded 0 variables from .env\nFAIL"}:                                             possible("config/.env"),
		{output: "KeyError: 'DATABASE_URL'"}:                                                       certain("config/.env, which sets DATABASE_URL"),
		{output: "not ok 1 - rejects a missing DATABASE_URL"}:                                      possible("config/.env"),
		{output: "  ✕ throws if .env is missing (3 ms)"}:                                           possible("config/.env"),
		{output: `got "no url", want "DATABASE_URL is required"`}:                                  possible("config/.env"),
		{output: "> 12 |   throw new Error('SHOP_SETTINGS is not set')"}:                           possible("grant env SHOP_SETTINGS"),
		{output: "FAILED t.py::test_missing[SHOP_SETTINGS]"}:                                       possible("grant env SHOP_SETTINGS"),
		{output: "shop_settings\n  Field required"}:                                                possible("grant env SHOP_SETTINGS"),
		{output: "mkdir: cannot create directory '.tool': Read-only file system"}:                  possible("grant write PATH"),
		{output: "Read-only file system: '" + w.Path("~/.config/tool") + "'"}:                      certain(".config/tool'`"),
		{output: "Read-only file system: '~/.plot'\nPlot created a temporary folder, not ~/.plot"}: possible(".plot"),
		{output: "Error: Your user does not have write permissions in ~/.rocks"}:                   possible(".rocks"),
		{output: "'lib = \"~/R/library\"' is not writable"}:                                        possible("R/"),
		{output: "Warning: '" + w.Home + "' is not a writable location"}:                           unexplained,
		{output: "Error: out.txt is not writable"}:                                                 unexplained,
		{output: "> Could not get unknown property 'nexusUser' for Credentials"}:                   certain("gradle.properties"),
		{output: "> Could not get unknown property 'misspelt' for root project"}:                   unexplained,
		{output: "Error: EXDEV: cross-device link not permitted, rename 'a' -> 'b'"}:               possible("cannot be renamed"),
		{output: "npm error code E401"}:                                                            possible("hides the credentials in"),
		{output: "E   KeyError: 'SHOP_SETTINGS'"}:                                                  certain("grant env SHOP_SETTINGS"),
		{output: "Error: set SHOP_SETTINGS first"}:                                                 certain("grant env SHOP_SETTINGS"),
		{output: "SKIPPED: SHOP_SETTINGS is not set\nFAILED test_sum"}:                             possible("grant env SHOP_SETTINGS"),
		{output: "    mode = os.environ.get('SHOP_SETTINGS')\nAssertionError"}:                     possible("grant env SHOP_SETTINGS"),
		{line: `test -n "$SHOP_SETTINGS"`}:                                                         certain("grant env SHOP_SETTINGS"),
		{line: `node -e 'load(process.env.SHOP_SETTINGS)'`}:                                        possible("grant env SHOP_SETTINGS"),
		{line: `run ${SHOP_SETTINGS:-none}`}:                                                       possible("grant env SHOP_SETTINGS"),
		{output: "curl: (56) CONNECT tunnel failed, response 403", refused: "pkg.test"}:            certain(`allow_hosts with "pkg.test"`),
		{output: "FAIL: got 41", refused: "telemetry.test"}:                                        possible("grant host telemetry.test"),
		{output: "Error: getaddrinfo EAI_AGAIN api.shop.test"}:                                     certain("grant host api.shop.test"),
		{output: "socket.gaierror: [Errno -3] Temporary failure in name resolution"}:               certain("network: true"),
		{output: "dial tcp 127.0.0.1:" + port + ": connect: connection refused"}:                   certain("localhost:" + port),
		{output: "    connect(('localhost', " + port + "))\n[Errno 111] Connection refused"}:       possible("localhost:" + port),
		{output: "dial tcp 127.0.0.1:5432: connect: connection refused"}:                           unexplained,
		{output: "dial tcp: lookup nowhere.invalid: no such host"}:                                 unexplained,
		{output: "/usr/lib/db.py: Device or resource busy"}:                                        unexplained,
		{output: "DEBUG row is missing"}:                                                           unexplained,
		{output: "--- FAIL: TestDenied: want permission denied, got nil"}:                          unexplained,
		{output: "sh: ./run.sh: Permission denied"}:                                                unexplained,
		{output: "open testdata/x: no such file or directory"}:                                     unexplained,
	} {
		got := p.ExplainFailure(t.Context(), f.line, f.output, strings.Fields(f.refused))
		text := words.Remedies.Say(got.Text, got.Remedy)
		if !strings.Contains(text, want.Text) || got.Certain != want.Certain || strings.Contains(text, "dummy") {
			t.Errorf("%+v: got %+v, want %+v", f, got, want)
		}
	}
}
