package gaps

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"agent-intercom/grove/scan"
)

// How strongly a test has a word.
const (
	inName = 1
	inBody = 0.8
)

// project is the files of one project, indexed for comparison.
type project struct {
	files      []scan.File
	order      []int // of files, shallowest first
	vocabulary *vocabulary
	claims     []claim
	named      map[string]bool // the spellings of the options and identifiers in the documents' text
	inSamples  map[string]bool // the words and spellings in their code blocks
	fileNames  map[string]bool // what their text has that may be the name of a file

	texts   *index // headings, sentences and map blocks
	topics  *index // headings and map blocks
	tests   *index
	titles  *index // the tests again, without their bodies
	helpers *index // what test files hold besides tests
	symbols *index
	modules *index // those that are not auxiliary, shallowest first
}

// claim is a sentence that promises something.
type claim struct {
	file, item     int
	words          []word
	names          []name // its own, or else those that its heading starts with
	startsWithName bool
	hasSubject     bool // it starts with its first name, or stands under a heading that does
}

type word struct {
	text   string
	term   term
	weight float32
}

// name is an option or identifier in a claim.
type name struct {
	text  string
	whole term // its words run together
	parts []term
}

func newProject(files []scan.File, notes *Notes) *project {
	p := &project{
		files: files, vocabulary: newVocabulary(), texts: newIndex(0), topics: newIndex(0),
		named: map[string]bool{}, inSamples: map[string]bool{}, fileNames: map[string]bool{},
	}
	depths := make([]int, len(files))
	for i := range files {
		p.order, depths[i] = append(p.order, i), strings.Count(files[i].Path, "/")
	}
	slices.SortFunc(p.order, func(a, b int) int { return cmp.Or(depths[a]-depths[b], cmp.Compare(files[a].Path, files[b].Path)) })
	hasOriginal := slices.ContainsFunc(files, func(f scan.File) bool { return strings.EqualFold(stem(f.Path), "readme") })
	for _, f := range p.order {
		if files[f].Role == scan.RoleDoc && hasOriginal && isTranslation(files[f].Path) {
			continue // its words could never match the code's
		}
		if files[f].Role == scan.RoleDoc || files[f].Role == scan.RoleMap {
			p.addDoc(f, notes)
		}
	}
	terms := len(p.vocabulary.byStem)
	p.texts.grow(terms)
	p.topics.grow(terms)
	p.tests, p.titles, p.helpers = newIndex(terms), newIndex(terms), newIndex(terms)
	p.symbols, p.modules = newIndex(terms), newIndex(terms)
	var both sync.WaitGroup
	both.Go(p.addModules)
	both.Go(p.addTests)
	both.Wait()
	return p
}

func (p *project) addDoc(f int, notes *Notes) {
	file, subject := &p.files[f], ""
	for i := range file.Items {
		item := &file.Items[i]
		if item.Reason == scan.ReasonHistory {
			notes.DeclaredSkipped[item.Class]++
			continue
		}
		words := p.addText(f, i)
		switch {
		case item.Kind == scan.KindHeading:
			subject = item.Words
		case item.Class == scan.ClassSetup || item.Class == scan.ClassProse:
			notes.DeclaredSkipped[item.Class]++
		case item.Kind == scan.KindSentence && (len(words) >= 2 || len(words) == 1 && item.Words != ""):
			first, _, _ := strings.Cut(item.Words, " ")
			c := claim{file: f, item: i, words: words, names: p.learnNames(cmp.Or(item.Words, subject))}
			c.hasSubject = strings.HasPrefix(item.Name, first)
			c.startsWithName = c.hasSubject && first != ""
			p.claims = append(p.claims, c)
		}
	}
	for text := range strings.FieldsSeq(file.Words) {
		p.inSamples[text] = true
	}
}

// addText indexes a heading, sentence or map block, and returns its words.
func (p *project) addText(f, i int) []word {
	item := &p.files[f].Items[i]
	words, indexes := p.learn(scan.Words(item.Name)), []*index{p.texts, p.topics}
	if item.Kind == scan.KindSentence {
		indexes = indexes[:1]
	}
	for _, x := range indexes {
		x.grow(len(p.vocabulary.byStem))
		x.begin(f, i)
		x.add(termsOf(words), inName)
	}
	for text := range strings.FieldsSeq(item.Words) {
		p.named[spelling(lastPart(text))] = true
	}
	for text := range strings.FieldsSeq(item.Name) {
		if text = strings.Trim(text, `.,;:()"'`); strings.Contains(text, ".") {
			p.fileNames[path.Base(text)] = true
		}
	}
	return words
}

// isTranslation recognises README.fr.md, README_zh-CN.md and the like.
func isTranslation(file string) bool {
	parts := strings.FieldsFunc(strings.ToLower(stem(file)), unicode.IsPunct)
	return len(parts) > 1 && parts[0] == "readme" && slices.Contains(strings.Fields(languages), parts[1])
}

const languages = "ar bn cn cs de es fa fr he hi id it ja jp ko kr nl pl pt ru th tr tw uk uz vi zh"

// spelling is the same for --log-ip, log_ip and logIP.
func spelling(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func isShortOption(name string) bool { return len(name) == 2 && name[0] == '-' }

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// learn returns one word for each term.
func (p *project) learn(texts []string) (words []word) {
	for _, text := range texts {
		if t := p.vocabulary.learn(text); t != stopWord && !slices.ContainsFunc(words, func(w word) bool { return w.term == t }) {
			words = append(words, word{text: text, term: t})
		}
	}
	return words
}

func termsOf(words []word) []term {
	terms := make([]term, len(words))
	for i, w := range words {
		terms[i] = w.term
	}
	return terms
}

func (p *project) learnNames(texts string) (names []name) {
	for text := range strings.FieldsSeq(texts) {
		parts := scan.Words(lastPart(text))
		if isShortOption(text) {
			names = append(names, name{text: text, whole: p.vocabulary.learn(text)})
		} else if words := p.learn(parts); len(words) > 0 {
			names = append(names, name{text, p.vocabulary.learn(spelling(lastPart(text))), termsOf(words)})
		}
	}
	return names
}

func (p *project) addModules() {
	tr := p.vocabulary.translator()
	for _, f := range p.order {
		file := &p.files[f]
		if file.Role != scan.RoleModule || isAuxiliary(file.Path) {
			continue
		}
		p.modules.begin(f, -1)
		p.modules.add(tr.terms(file.Words), inName)
		p.modules.add(tr.termsOfName(stem(file.Path)), inName)
		for i := range file.Items {
			if item := &file.Items[i]; item.Kind != scan.KindTest {
				p.symbols.begin(f, i)
				p.symbols.add(tr.terms(item.Words), inName)
			}
		}
	}
}

func (p *project) addTests() {
	tr := p.vocabulary.translator()
	for _, f := range p.order {
		file := &p.files[f]
		if file.Role == scan.RoleTest {
			p.helpers.begin(f, -1)
			p.helpers.add(tr.terms(file.Words), inBody)
		}
		fileName := slices.Clone(tr.termsOfName(stem(file.Path)))
		for i := range file.Items {
			if item := &file.Items[i]; item.Kind == scan.KindTest {
				title := tr.termsOfName(item.Name + " " + item.Parent)
				for _, x := range []*index{p.titles, p.tests} {
					x.begin(f, i)
					x.add(fileName, inName)
					x.add(title, inName)
				}
				p.tests.add(tr.terms(item.Words), inBody)
			}
		}
	}
}

// stem returns what a module is called: its file's name or, where that is a convention, its folder's.
func stem(file string) string {
	dir, name := path.Split(file)
	name = strings.TrimSuffix(name, path.Ext(name))
	if slices.Contains([]string{"index", "mod", "main", "lib", "__init__", "__main__"}, name) && dir != "" {
		return path.Base(dir)
	}
	return name
}
