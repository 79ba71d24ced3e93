package grok

import (
	"net/url"
	"slices"
	"strings"

	"agent-intercom/executor/sandbox/proxy"
)

// maskedEndpoint is a server as the worker knows it: with a placeholder for each value in the query of its address,
// and for each part of the path that may be a token. The rest stays, since Grok varies its requests by address.
func (k *keyring) maskedEndpoint(address *url.URL) proxy.Endpoint {
	masked := proxy.Endpoint{URL: new(*address)}
	mask := func(value string) string {
		if k.addressParts[value] == nil { // Equal addresses must stay equal, because Grok compares them.
			k.addressParts[value] = proxy.Fixed(value)
		}
		masked.Credentials = append(masked.Credentials, k.addressParts[value])
		return k.addressParts[value].Placeholder
	}

	segments := strings.Split(address.EscapedPath(), "/")
	for i, segment := range segments {
		if value, err := url.PathUnescape(segment); err == nil && mayBeToken(value) {
			segments[i] = mask(value)
		}
	}
	masked.URL.RawPath = strings.Join(segments, "/")
	masked.URL.Path, _ = url.PathUnescape(masked.URL.RawPath) // EscapedPath gives only what can be unescaped.

	parameters := strings.Split(address.RawQuery, "&")
	for i, parameter := range parameters {
		start := strings.Index(parameter, "=") + 1 // A parameter without a name is all value.
		if value := parameter[start:]; value != "" {
			if unescaped, err := url.QueryUnescape(value); err == nil {
				value = unescaped
			}
			parameters[i] = parameter[:start] + mask(value)
		}
	}
	masked.URL.RawQuery = strings.Join(parameters, "&")
	return masked
}

// mayBeToken is false for a short part of a path, such as "v1", and for a plain word, such as "deployments".
func mayBeToken(segment string) bool {
	const longestWord = 15
	isWord := len(segment) <= longestWord && strings.Trim(segment, "abcdefghijklmnopqrstuvwxyz") == ""
	return len(segment) >= proxy.ShortestKey && !isWord
}

// modelEndpoints are the forms in which Grok may call a model's server: as its settings name it, and as that server's own list of models does.
func (k *keyring) modelEndpoints(address *url.URL, calls []string, credentials []*proxy.Credential) []proxy.Endpoint {
	masked := k.maskedEndpoint(address)
	endpoints := []proxy.Endpoint{{URL: masked.URL, Calls: calls, Credentials: slices.Concat(masked.Credentials, credentials)}}
	if masked.URL.Path != address.Path {
		endpoints = append(endpoints, proxy.Endpoint{URL: address, Calls: calls, Credentials: credentials})
	}
	return endpoints
}

// withoutUser is an address without the user and password, which the proxy adds.
func withoutUser(address url.URL) string {
	address.User = nil
	return address.String()
}
