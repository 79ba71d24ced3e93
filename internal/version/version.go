// Package version names the release that the three programs belong to.
package version

// Number is also the version in both plugin manifests.
const Number = "0.2.0"
