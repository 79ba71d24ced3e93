package gaps

import (
	"path"
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

func (p *project) undocumented() (findings []Finding) {
	said := map[string]bool{}
	for i := range p.files {
		if file := &p.files[i]; file.Role == scan.RoleDoc || file.Role == scan.RoleMap {
			for _, item := range file.Items {
				for _, word := range scan.Words(item.Name) {
					said[p.vocabulary.stem(word)] = true
				}
			}
		}
	}
	mentioned := func(name string) bool {
		return !slices.ContainsFunc(scan.Words(name), func(word string) bool { return !said[p.vocabulary.stem(word)] })
	}
	for _, f := range p.order {
		file := &p.files[f]
		if file.Role != scan.RoleModule || len(file.Items) == 0 || mentioned(strings.TrimSuffix(path.Base(file.Path), path.Ext(file.Path))) || mentioned(file.Items[0].Name) {
			continue
		}
		findings = append(findings, Finding{
			Kind: ActualUndocumented, File: f, Item: -1, Evidence: Evidence{Paths: []string{file.Path}},
			Summary: "Module " + file.Path + " is not mentioned in the declared layer",
		})
	}
	return findings
}
