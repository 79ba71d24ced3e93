package scan

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// among reports whether word is in a list that is separated by white space.
func among(word, list string) bool {
	for at := 0; word != ""; at++ {
		found := strings.Index(list[at:], word)
		if found < 0 {
			break
		}
		at += found
		if end := at + len(word); (at == 0 || list[at-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return true
		}
	}
	return false
}

// phrase is text in lower case, with a space on each side of every word.
type phrase string

func newPhrase(text string) phrase {
	words := strings.FieldsFunc(strings.ReplaceAll(strings.ToLower(text), "’", "'"), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '\'' && r != '-' && r != '_'
	})
	return phrase(" " + strings.Join(words, " ") + " ")
}

// find returns the first of the comma-separated wordings that the phrase holds, or "".
func (p phrase) find(wordings string) string {
	for wording := range strings.SplitSeq(wordings, ",") {
		if wording = strings.TrimSpace(wording); among(wording, string(p)) {
			return wording
		}
	}
	return ""
}

func isLicence(text string) bool {
	return newPhrase(text).find(`copyright, licensed under, all rights reserved, permission is hereby granted,
		mit license, mit licence, apache license, spdx-license-identifier, without warranty`) != ""
}

// place is what a sentence's file and headings say about it.
type place struct{ history, limits, setup, community bool }

func placeOf(file, headings string) place {
	name := strings.ToLower(path.Base(file))
	// The first of several headings is the title, which names the project and not a section.
	if _, sections, ok := strings.Cut(headings, " > "); ok {
		headings = sections
	}
	h := newPhrase(headings)
	return place{
		history: isHistory(name) || h.find("changelog, release notes, release history") != "",
		limits:  h.find("limits, limitations, caveats, known issues, known bugs, gotchas") != "",
		setup: h.find(`install, installation, installing, setup, requirements, prerequisites, development, testing,
			example, examples, building`) != "",
		community: strings.HasPrefix(name, "contributing") || h.find(`license, licence, contributing, contribute, contributors,
			authors, maintainers, credits, acknowledgements, acknowledgments, thanks, sponsors, related, alternatives,
			see also, contents, benchmark, benchmarks, roadmap, motivation, community`) != "",
	}
}

// classify gives a sentence its class and the reason for it. The first rule that matches wins.
func classify(s sentence, at place) (class, reason string) {
	p := newPhrase(s.text)
	words := strings.Fields(string(p))
	promise := p.find(`never, always, must, only, does not, doesn't, will not, won't, cannot, can't, no, refuses, rejects`)
	switch {
	case at.history:
		return ClassProse, "change history"
	case at.community:
		return ClassProse, "about the project, not what it does"
	case len(words) == 0 || s.linked:
		return ClassProse, "links"
	case strings.HasSuffix(s.text, ":") || strings.HasSuffix(s.text, "："):
		return ClassProse, "lead-in"
	case strings.HasSuffix(s.text, "?"):
		return ClassProse, "question"
	case len(words) <= 6 && promise == "" && !slices.ContainsFunc(words, isVerbLike):
		return ClassProse, "fragment with no verb"
	case at.limits:
		return ClassLimit, "under a heading about limits"
	case p.find("can be missed, not supported, unsupported, does not support, doesn't support, not yet, not implemented") != "":
		return ClassLimit, "phrased as a limit"
	case promise != "":
		return ClassBehaviour, "promise word: " + promise
	case isPositioning(words):
		return ClassProse, "positioning"
	case at.setup:
		return ClassSetup, "under a setup heading"
	case among(words[0], "run install see clone download check read please visit refer try"):
		return ClassSetup, "instruction"
	}
	return ClassBehaviour, "statement"
}

func isVerbLike(word string) bool {
	return word[len(word)-1] > unicode.MaxASCII || // the rules know only English, so other languages get the benefit of the doubt
		among(word, "is are has have can will may do get set add use make keep return support") ||
		len(word) > 3 && (strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "ed"))
}

func isPositioning(words []string) bool {
	at := slices.Index(words, "is")
	return at >= 1 && at <= 2 && at+1 < len(words) && (among(words[at+1], "a an the") || strings.HasSuffix(words[at+1], "'s"))
}
