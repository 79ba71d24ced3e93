package proxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// These bound what is held in memory: a request that may have to be sent again, and an error that is searched for credentials.
const (
	maxRequest   = 64 << 20
	maxErrorBody = 64 << 10
)

// ShortestKey is the least length of a value that is taken for a credential. A shorter one, such as a version, would match ordinary words.
const ShortestKey = 8

// Endpoint is a server that the worker needs.
type Endpoint struct {
	// URL is the base of its paths. A user and password in it are sent with each call that has no other authorization.
	URL *url.URL
	// Calls are the requests that pass, each as a method and a path below URL, such as "POST /responses".
	// If there are none, every request at or below URL passes.
	Calls []string
	// Credentials are those that may be sent to this server.
	Credentials []*Credential
}

// MarshalText shows the endpoint's server alone, since a token may travel in any other part of a URL.
func (e Endpoint) MarshalText() ([]byte, error) {
	return []byte(e.URL.Scheme + "://" + e.URL.Host), nil
}

func (e Endpoint) serves(target *url.URL) bool {
	return e.URL.Scheme == target.Scheme && strings.EqualFold(withPort(e.URL), withPort(target))
}

func (e Endpoint) passes(r *http.Request) bool {
	rest, below := strings.CutPrefix(path.Join("/", r.URL.Path), strings.TrimSuffix(e.URL.Path, "/"))
	if !e.serves(r.URL) || !below || strings.Contains(r.URL.Path, "..") {
		return false
	}
	if len(e.Calls) == 0 {
		return rest == "" || rest[0] == '/'
	}
	return slices.Contains(e.Calls, r.Method+" "+rest)
}

// Credential is a key or token that stays outside the sandbox.
type Credential struct {
	// Placeholder is what the worker has in its place. The proxy replaces it in the headers, the path and the query of a call.
	Placeholder string
	source      func(ctx context.Context, rejected string) (string, error)
	renewable   bool
}

// Fixed returns the credential for a key that never changes.
func Fixed(key string) *Credential {
	c := Renewable(func(context.Context, string) (string, error) { return key, nil })
	c.renewable = false
	return c
}

// Renewable returns a credential whose present value comes from source. After a 401, source is given the value
// that the server rejected, and the call is repeated once if it returns another. An error from source means that trying later may help.
func Renewable(source func(ctx context.Context, rejected string) (string, error)) *Credential {
	return &Credential{Placeholder: "placeholder-" + rand.Text(), source: source, renewable: true}
}

// callEndpoint passes a request if one of the endpoints needs it.
func (p *Proxy) callEndpoint(w http.ResponseWriter, r *http.Request) {
	call := endpointCall{upstream: p.upstream, values: map[*Credential]string{}}
	passes := false
	for _, endpoint := range p.rules.Endpoints {
		if !endpoint.passes(r) {
			continue
		}
		passes = true
		if user := endpoint.URL.User; user != nil && r.Header.Get("Authorization") == "" {
			password, _ := user.Password()
			r.SetBasicAuth(user.Username(), password)
		}
		for _, credential := range endpoint.Credentials {
			if mentions(r.Header, credential.Placeholder) || strings.Contains(r.URL.RequestURI(), credential.Placeholder) {
				call.values[credential] = ""
			}
		}
	}
	if !passes {
		answer(w, http.StatusNotFound, fmt.Sprintf("the sandbox does not pass %s %s", r.Method, r.URL.Path))
		return
	}
	r.Host = r.URL.Host // A server that hosts several sites must not be sent to another by this header.
	relay(w, r, call)
}

func mentions(header http.Header, text string) bool {
	for _, values := range header {
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, text) }) {
			return true
		}
	}
	return false
}

// endpointCall sends one request with the real values of the credentials that it names.
type endpointCall struct {
	upstream http.RoundTripper
	values   map[*Credential]string
}

func (c endpointCall) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, err := c.refresh(r.Context()); err != nil {
		return nil, err
	}
	renewable := false
	for credential := range c.values {
		renewable = renewable || credential.renewable
	}
	if !renewable {
		return c.send(r, r.Body)
	}
	var body bytes.Buffer
	if r.Body != nil {
		body.Grow(int(min(max(r.ContentLength, 0), maxRequest)) + bytes.MinRead)
		if _, err := body.ReadFrom(http.MaxBytesReader(nil, r.Body, maxRequest)); err != nil {
			return nil, err
		}
	}
	send := func() (*http.Response, error) {
		if body.Len() == 0 {
			return c.send(r, nil)
		}
		return c.send(r, io.NopCloser(bytes.NewReader(body.Bytes())))
	}
	response, err := send()
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	changed, err := c.refresh(r.Context())
	if err != nil {
		return nil, err
	}
	if !changed {
		return response, nil
	}
	return send()
}

// refresh gets each credential's value. A value that the call already has counts as rejected.
func (c endpointCall) refresh(ctx context.Context) (changed bool, err error) {
	for credential, rejected := range c.values {
		value, err := credential.source(ctx, rejected)
		if err != nil {
			return false, err
		}
		c.values[credential] = value
		changed = changed || value != rejected
	}
	return changed, nil
}

func (c endpointCall) send(r *http.Request, body io.ReadCloser) (*http.Response, error) {
	out := r.Clone(r.Context())
	out.Body = body
	out.Header.Del("Accept-Encoding") // A compressed error could not be searched.
	for credential, value := range c.values {
		replaceIn(out.Header, credential.Placeholder, value)
		out.URL.RawPath = strings.ReplaceAll(out.URL.EscapedPath(), credential.Placeholder, url.PathEscape(value))
		out.URL.Path = strings.ReplaceAll(out.URL.Path, credential.Placeholder, value)
		out.URL.RawQuery = strings.ReplaceAll(out.URL.RawQuery, credential.Placeholder, url.QueryEscape(value))
	}
	response, err := c.upstream.RoundTrip(out)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}

	// Some servers quote the key that they reject.
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	for credential, value := range c.values {
		if len(value) >= ShortestKey {
			for _, spelling := range []string{value, url.QueryEscape(value), url.PathEscape(value)} {
				text = bytes.ReplaceAll(text, []byte(spelling), []byte(credential.Placeholder))
				replaceIn(response.Header, spelling, credential.Placeholder)
			}
		}
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
	response.Header.Del("Content-Length")
	return response, err
}

func replaceIn(header http.Header, old, replacement string) {
	for _, values := range header {
		for i := range values {
			values[i] = strings.ReplaceAll(values[i], old, replacement)
		}
	}
}
