package gaps

import (
	"strings"

	"agent-intercom/grove/scan"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// term numbers a stem that some claim uses.
type term int32

const noTerm term = -1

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
	while who whose why will wish with within without won work works would yet you your yourself`

// sameAs joins forms that the stemmer keeps apart, and the abbreviations that code uses for words.
const sameAs = `added:add adding:add sent:send parser:parse built:build wrote:write written:write ran:run kept:keep found:find
	thrown:throw hidden:hide shown:show children:child dir:directory dirs:directory folder:directory folders:directory
	arg:argument args:argument param:parameter params:parameter env:environment var:variable vars:variable config:configure
	configuration:configure cfg:configure err:error errs:error msg:message opt:option opts:option cmd:command func:function
	fn:function str:string int:integer bool:boolean num:number max:maximum min:minimum len:length ctx:context req:request
	res:response resp:response init:initialize regexp:regex ext:extension colour:color behaviour:behavior`

// vocabulary stems each distinct word once.
type vocabulary struct {
	byWord map[string]term
	byStem map[string]term
	same   map[string]string
	buffer []term
}

func newVocabulary() *vocabulary {
	v := &vocabulary{byWord: map[string]term{}, byStem: map[string]term{}, same: map[string]string{}}
	for word := range strings.FieldsSeq(stopWords) {
		v.byWord[word] = noTerm
	}
	for pair := range strings.FieldsSeq(sameAs) {
		word, other, _ := strings.Cut(pair, ":")
		v.same[word] = other
	}
	return v
}

func (v *vocabulary) stem(word string) string {
	if other, ok := v.same[word]; ok {
		word = other
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// learn returns the term for a word of a claim, or noTerm for a stop word. It must not be called after lookUp.
func (v *vocabulary) learn(word string) term {
	t, ok := v.byWord[word]
	if !ok {
		stem := v.stem(word)
		if t, ok = v.byStem[stem]; !ok {
			t = term(len(v.byStem))
			v.byStem[stem] = t
		}
		v.byWord[word] = t
	}
	return t
}

// lookUp returns the terms among words that are joined by spaces. The result holds until the next call.
func (v *vocabulary) lookUp(words string) []term {
	v.buffer = v.buffer[:0]
	for word := range strings.SplitSeq(words, " ") {
		t, ok := v.byWord[word]
		if !ok {
			if t, ok = v.byStem[v.stem(word)]; !ok {
				t = noTerm
			}
			v.byWord[word] = t
		}
		if t != noTerm {
			v.buffer = append(v.buffer, t)
		}
	}
	return v.buffer
}

// lookUpName is lookUp for text that is not yet split into words.
func (v *vocabulary) lookUpName(name string) []term {
	return v.lookUp(strings.Join(scan.Words(name), " "))
}
