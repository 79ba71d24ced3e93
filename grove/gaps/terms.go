package gaps

import (
	"cmp"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"agent-intercom/grove/scan"
)

// term numbers a stem that the documents use.
type term int32

const (
	stopWord term = -1
	unknown  term = -2 // no document has it
)

// stopWords say nothing of any one behaviour.
const stopWords = `a about above actually after again all allow allows already also although always an and another any
	anything are aren as at be because been before being below between both but by can cannot case could did do does doesn
	doing don done down during each eg either else etc even ever every example few following for from further get gets give
	given gives had has have having he her here his how however ie if in inc index instance instead into is isn it its itself
	just let lets lib like likely ll made main make makes many may me means might more most much must my need needed needs
	never no nor not note now of off often on once one only onto or other others otherwise our out over own per please possible
	provide provided provides rather re really same see shall she should simple simply since so some something sometimes
	specified specify src still such support supported supports sure take takes test testing tests than that the their them
	then there therefore these they thing things this those though through thus to too under unless until up upon us use used
	useful uses using usually ve very via want wants was way ways we well were what whatever when whenever where whether which
	while who whose why will wish with within without won work works would yet you your yourself
	true false null nil course actual able besides moreover`

// sameAs joins forms that the stemmer keeps apart, and the abbreviations that code uses for words.
const sameAs = `added:add adding:add sent:send parser:parse built:build wrote:write written:write ran:run kept:keep found:find
	thrown:throw hidden:hide shown:show children:child dir:directory dirs:directory folder:directory folders:directory
	arg:argument args:argument param:parameter params:parameter env:environment var:variable vars:variable config:configure
	configuration:configure cfg:configure err:error errs:error msg:message opt:option opts:option cmd:command func:function
	fn:function str:string int:integer bool:boolean num:number max:maximum min:minimum len:length ctx:context req:request
	res:response resp:response init:initialize regexp:regex ext:extension colour:color behaviour:behavior`

// vocabulary holds the terms of the documents.
type vocabulary struct {
	byWord  map[string]term
	byStem  map[string]term
	same    map[string]string
	roots   map[string]bool // how the stems start, which spares stemming most words of the code
	stemmer snowballstem.Env
}

const maxRoot = 6

// root leaves out a stem's last letter, which the stemmer may have changed: "try" and "tries" both give "tri".
func root(stem string) string {
	if len(stem) <= 2 {
		return stem
	}
	return stem[:min(len(stem)-1, maxRoot)]
}

func newVocabulary() *vocabulary {
	v := &vocabulary{byWord: map[string]term{}, byStem: map[string]term{}, same: map[string]string{}, roots: map[string]bool{}}
	for word := range strings.FieldsSeq(stopWords) {
		v.byWord[word] = stopWord
	}
	for pair := range strings.FieldsSeq(sameAs) {
		word, other, _ := strings.Cut(pair, ":")
		v.same[word] = other
	}
	return v
}

// stem takes the stemmer's state from its caller, so that one serves all the words of a goroutine.
func (v *vocabulary) stem(env *snowballstem.Env, word string) string {
	if isShortOption(word) {
		return word
	}
	env.SetCurrent(cmp.Or(v.same[word], word))
	english.Stem(env)
	return env.Current()
}

// learn returns the term for a word of a document, or stopWord.
func (v *vocabulary) learn(word string) term {
	if t, ok := v.byWord[word]; ok {
		return t
	}
	stem := v.stem(&v.stemmer, word)
	t, ok := v.byStem[stem]
	if !ok {
		t = term(len(v.byStem))
		v.byStem[stem] = t
		v.roots[root(stem)] = true
	}
	v.byWord[word] = t
	return t
}

// translator turns the words of code into terms, once the vocabulary is complete. Each goroutine needs its own.
type translator struct {
	vocabulary *vocabulary
	stemmer    snowballstem.Env
	seen       map[uint64]term // by a hash of the word, since there are millions to look up
	buffer     []term
}

func (v *vocabulary) translator() *translator {
	return &translator{vocabulary: v, seen: map[uint64]term{}}
}

// terms takes words that are joined by spaces, and leaves out stop words. The result holds until the next call.
func (tr *translator) terms(words string) []term {
	tr.buffer = tr.buffer[:0]
	for i := 0; i < len(words); i++ {
		start, hash := i, uint64(14695981039346656037) // This is FNV-1a, worked out while looking for the word's end.
		for ; i < len(words) && words[i] != ' '; i++ {
			hash = (hash ^ uint64(words[i])) * 1099511628211
		}
		t, ok := tr.seen[hash]
		if !ok {
			t = tr.lookUp(words[start:i])
			tr.seen[hash] = t
		}
		if t != stopWord {
			tr.buffer = append(tr.buffer, t)
		}
	}
	return tr.buffer
}

func (tr *translator) lookUp(word string) term {
	v := tr.vocabulary
	if t, ok := v.byWord[word]; ok {
		return t
	}
	word = cmp.Or(v.same[word], word)
	for size := 1; size <= min(len(word), maxRoot); size++ {
		if v.roots[word[:size]] {
			if t, ok := v.byStem[v.stem(&tr.stemmer, word)]; ok {
				return t
			}
			break
		}
	}
	return unknown
}

// termsOfName is terms for text that is not yet split into words.
func (tr *translator) termsOfName(name string) []term {
	return tr.terms(scan.CodeWords(name))
}
