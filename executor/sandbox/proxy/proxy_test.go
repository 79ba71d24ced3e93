package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestParseHost(t *testing.T) {
	for text, want := range map[string]string{
		"PyPI.org.": "pypi.org", " *.cdn.test": "*.cdn.test", "https://npm.test/path": "npm.test", "npm.test:8443": "npm.test:8443", "192.0.2.1": "192.0.2.1",
		"127.0.0.1:5432": "localhost:5432", "[::1]:5432": "localhost:5432", "http://localhost:3000/": "localhost:3000",
		"localhost": "", "127.0.0.2": "", "0.0.0.0": "", "*": "", "a.*.test": "", "": "", "a b": "", "a.test:0": "", "a.test:http": "", "u@a.test": "",
	} {
		if h, err := ParseHost(text); (err != nil) != (want == "") || err == nil && h.String() != want {
			t.Errorf("%q: got %v, %v; want %q", text, h, err, want)
		}
	}
}

func TestADomainMayNotLeadToThisMachine(t *testing.T) {
	ctx := newUpstream("").checkingName(t.Context(), &url.URL{Scheme: "ws", Host: "rebound.test"})
	for address, allowed := range map[string]bool{"192.0.2.1:443": true, "127.0.0.1:443": false, "[::ffff:127.0.0.1]:80": false, "0.0.0.0:80": false, "[fe80::1]:80": false} {
		if err := checkAddress(ctx, "tcp", address, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestEndpointsGetOnlyTheirCallsAndCredentials(t *testing.T) {
	var got []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		key := r.Header.Get("Authorization")
		got = append(got, fmt.Sprint(r.URL.RequestURI(), " ", key, " ", string(body)))
		if key != "dummy-fixed" && key != "dummy-token-2" {
			http.Error(w, "rejected "+key, http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	issued := 1
	fixed, stale := Fixed("dummy-fixed"), Fixed("dummy-stale")
	login := Renewable(func(_ context.Context, rejected string) (string, error) {
		if rejected != "" {
			issued++
		}
		return fmt.Sprint("dummy-token-", issued), nil
	})
	at := func(path string) *url.URL {
		return &url.URL{Scheme: "http", Host: server.Listener.Addr().String(), Path: path}
	}
	p, err := New(t.Context(), Rules{AllHosts: true, Endpoints: []Endpoint{
		{URL: at("/v1"), Calls: []string{"POST /responses"}, Credentials: []*Credential{fixed, stale, login}}, {URL: at("/mcp")},
	}})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go p.Serve(listener)
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()})}}

	call := func(path string, credential *Credential, status int, want ...string) {
		t.Helper()
		got = nil
		request, _ := http.NewRequest(http.MethodPost, server.URL+path, strings.NewReader("body"))
		request.Header.Set("Authorization", credential.Placeholder)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		if response.StatusCode != status || fmt.Sprint(got) != fmt.Sprint(want) || strings.Contains(string(answer), "dummy") {
			t.Errorf("%s: the server got %q, and the worker %s %s", path, got, response.Status, answer)
		}
	}
	call("/v1/responses", fixed, http.StatusOK, "/v1/responses dummy-fixed body")
	call("/v1/responses", stale, http.StatusUnauthorized, "/v1/responses dummy-stale body")
	call("/v1/responses", login, http.StatusOK, "/v1/responses dummy-token-1 body", "/v1/responses dummy-token-2 body")
	call("/v1/responses?key="+stale.Placeholder, fixed, http.StatusOK, "/v1/responses?key=dummy-stale dummy-fixed body")
	issued = 5
	call("/v1/responses", login, http.StatusUnauthorized, "/v1/responses dummy-token-5 body", "/v1/responses dummy-token-6 body")
	call("/mcp/session", fixed, http.StatusUnauthorized, "/mcp/session "+fixed.Placeholder+" body")
	for _, path := range []string{"/v1/sessions/register", "/v1/responses/1", "/v1/traces/../responses", "/mcp/%2e%2e/v1/traces", "/mcpx", "/"} {
		call(path, fixed, http.StatusNotFound)
	}
}
