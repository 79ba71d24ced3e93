package grove

import (
	"os"
	"strings"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
)

// projectFiles reads each file of a project once, and nothing outside its root.
type projectFiles struct {
	root  string
	texts map[string][]byte
}

func newProjectFiles(root string) *projectFiles { return &projectFiles{root, map[string][]byte{}} }

// read returns nil for what is missing, no regular file, or larger than any text that Grove takes.
func (p *projectFiles) read(path string) []byte {
	if text, ok := p.texts[path]; ok {
		return text
	}
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return nil
	}
	defer root.Close()
	info, err := root.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxText {
		return nil
	}
	content, err := root.ReadFile(path)
	if err != nil {
		return nil
	}
	p.texts[path] = scan.Text(content)
	return p.texts[path]
}

func (p *projectFiles) lines(path string) []string { return strings.Split(string(p.read(path)), "\n") }

func (p *projectFiles) digest(path string) int { return scan.Digest(p.read(path)) }

func (p *projectFiles) mentions(path, title string) bool {
	return title == gaps.OutsideTests || strings.Contains(string(p.read(path)), title)
}
