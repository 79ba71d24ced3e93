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

// How strongly an entry has a word, by where the word stands.
const (
	inName     = 1
	inBody     = 0.65
	inFileName = 0.6
	inHelpers  = 0.4 // in a test file, outside its tests
)

// Project is the files of one project, indexed for comparison. It is not safe for concurrent use.
type Project struct {
	files      []*scan.File
	order      []int // of files, shallowest first
	vocabulary *vocabulary
	translator *translator
	sentences  []sentence
	sentenceAt map[Place]int       // the index in sentences
	skipped    map[string]int      // the sentences that get no card, by class
	otherForms map[string][]string // of each short and long option
	fileNames  map[string]bool     // what the documents' text has that may be the name of a file
	notInCode  map[string]bool     // the options and identifiers of the sentences that no module has
	scratch    []word              // where each sentence's query is built

	texts   index // headings, sentences and map blocks
	topics  index // headings and map blocks
	tests   index // the tests that are not empty, and what each test file holds besides tests
	symbols index
	modules index // those that are not auxiliary, shallowest first

	testLines []lineRange // of each entry of tests; zero for what a file holds besides tests
}

type lineRange struct{ First, Last int }

// Index reads the files of one project, its maps included, and does not change them.
// None may be Unchanged: load those from the cache.
func Index(files []*scan.File) *Project {
	p := indexDocs(files)
	var both sync.WaitGroup
	both.Go(p.addModules)
	both.Go(p.addTests)
	both.Wait()
	return p
}

func indexDocs(files []*scan.File) *Project {
	p := &Project{
		files: files, order: shallowestFirst(files), vocabulary: newVocabulary(), sentenceAt: map[Place]int{},
		skipped: map[string]int{scan.ClassSetup: 0, scan.ClassProse: 0}, otherForms: otherForms(files), fileNames: map[string]bool{},
		notInCode: map[string]bool{},
	}
	p.translator = p.vocabulary.translator()
	hasOriginal := slices.ContainsFunc(files, func(f *scan.File) bool { return strings.EqualFold(stem(f.Path), "readme") })
	for _, f := range p.order {
		if files[f].Role == scan.RoleDoc && hasOriginal && isTranslation(files[f].Path) {
			continue // Its words could never match the code's.
		}
		if files[f].Role == scan.RoleDoc || files[f].Role == scan.RoleMap {
			p.addDoc(f)
		}
	}
	for _, x := range []*index{&p.texts, &p.topics, &p.tests, &p.symbols, &p.modules} {
		x.grow(len(p.vocabulary.byStem))
	}
	for i := range p.sentences {
		p.texts.weigh(p.sentences[i].query) // The words that few sentences use say most about this one.
	}
	return p
}

func (p *Project) item(at Place) *scan.Item { return &p.files[at.File].Items[at.Item] }

func shallowestFirst(files []*scan.File) []int {
	order, depths := make([]int, len(files)), make([]int, len(files))
	for i := range files {
		order[i], depths[i] = i, strings.Count(files[i].Path, "/")
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(depths[a]-depths[b], cmp.Compare(files[a].Path, files[b].Path)) })
	return order
}

// otherForms lets a test of -q count for a sentence about --quiet, and the other way round.
func otherForms(files []*scan.File) map[string][]string {
	const most = 3 // A project with many commands gives one letter many meanings.
	forms := map[string][]string{}
	link := func(from, to string) {
		if len(forms[from]) < most && !slices.Contains(forms[from], to) {
			forms[from] = append(forms[from], to)
		}
	}
	for i := range files {
		for pair := range slices.Chunk(strings.Fields(files[i].Options), 2) {
			link(pair[0], pair[1])
			link(pair[1], pair[0])
		}
	}
	return forms
}

func (p *Project) addDoc(f int) {
	under, topic := section{}, ""
	isTranslated := inTranslatedFolder(p.files[f].Path)
	for i := range p.files[f].Items {
		at := Place{f, i}
		item := p.item(at)
		var words []word
		if item.Reason != scan.ReasonHistory {
			words = p.addText(at)
		}
		switch {
		case item.Kind == scan.KindHeading:
			under, topic = p.newSection(item), ""
		case item.Reason == scan.ReasonHistory || item.Reason == scan.ReasonAuxiliary:
			p.skipped[item.Class]++
		case item.Kind == scan.KindSentence:
			topic = topicOf(item, topic)
			p.sentenceAt[at] = len(p.sentences)
			s := p.newSentence(at, words, under, topic)
			s.isTranslated = isTranslated
			p.sentences = append(p.sentences, s)
		}
	}
}

// addText indexes a heading, sentence or map block, and returns its words.
func (p *Project) addText(at Place) []word {
	item := p.item(at)
	words := p.learn(nil, scan.Words(item.Name), inSentence)
	terms := termsOf(words)
	indexes := []*index{&p.texts}
	if item.Kind != scan.KindSentence {
		indexes = append(indexes, &p.topics)
	}
	for _, x := range indexes {
		x.grow(len(p.vocabulary.byStem))
		x.begin(at)
		x.add(terms, inName)
	}
	for text := range strings.FieldsSeq(item.Name) {
		if strings.Contains(text, ".") {
			p.fileNames[path.Base(strings.Trim(text, `.,;:()"'`))] = true
		}
	}
	return words
}

// learn adds to a query the texts whose terms it lacks.
func (p *Project) learn(query []word, texts []string, weight float32) []word {
	query = slices.Grow(query, len(texts))
	for _, text := range texts {
		query = addWords(query, word{text, p.vocabulary.learn(text), weight})
	}
	return query
}

// addWords adds to a query the words whose terms it lacks, unless they are stop words or unknown.
func addWords(query []word, words ...word) []word {
	for _, added := range words {
		if added.term >= 0 && !slices.ContainsFunc(query, func(w word) bool { return w.term == added.term }) {
			query = append(query, added)
		}
	}
	return query
}

func termsOf(words []word) []term {
	terms := make([]term, len(words))
	for i, w := range words {
		terms[i] = w.term
	}
	return terms
}

// isTranslation recognises README.fr.md, README_zh-CN.md and the like.
func isTranslation(file string) bool {
	parts := strings.FieldsFunc(strings.ToLower(stem(file)), unicode.IsPunct)
	return len(parts) > 1 && parts[0] == "readme" && slices.Contains(strings.Fields(languages), parts[1])
}

// inTranslatedFolder recognises docs/fr/, docs/zh-CN/ and the like. Such a name may mean something else, so its sentences keep their cards.
func inTranslatedFolder(file string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(path.Dir(file)), "/"), func(folder string) bool {
		language, region, _ := strings.Cut(strings.ReplaceAll(folder, "_", "-"), "-")
		return slices.Contains([]int{0, 2}, len(region)) && slices.Contains(strings.Fields(languages), language)
	})
}

const languages = "ar bn cn cs de es fa fr he hi id it ja jp ko kr nl pl pt ru th tr tw uk uz vi zh"

// stem returns what a module is called: its file's name or, where that is a convention, its folder's.
func stem(file string) string {
	dir, name := path.Split(file)
	name = strings.TrimSuffix(name, path.Ext(name))
	if slices.Contains([]string{"index", "mod", "main", "lib", "__init__", "__main__"}, name) && dir != "" {
		return path.Base(dir)
	}
	return name
}
