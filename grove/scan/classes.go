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
		wording = strings.TrimSpace(wording)
		if among(wording, string(p)) {
			return wording
		}
	}
	return ""
}

func isLicence(text string) bool {
	return newPhrase(text).find(`copyright, licensed under, dual-licensed, all rights reserved, permission is hereby granted,
		mit license, mit licence, apache license, spdx-license-identifier, without warranty`) != ""
}

// place is what a sentence's file and headings say about it.
type place struct{ history, limits, features, setup, aside, upkeep, auxiliary bool }

func placeOf(file, headings string) place {
	file = strings.ToLower(file)
	name := path.Base(file)
	inWords := func(text string) string { return strings.ReplaceAll(strings.ReplaceAll(text, "_", " "), "-", " ") }
	h := newPhrase(inWords(headings + " " + strings.TrimSuffix(name, path.Ext(name))))
	folders := newPhrase(inWords(path.Dir(file)))
	return place{
		history:  isHistory(name) || h.find("changelog, release notes, release history, project history, version history") != "",
		limits:   h.find("limits, limitations, caveats, known issues, known bugs, gotchas") != "",
		features: h.find("features") != "",
		setup: h.find(`install, installation, installing, setup, requirements, prerequisites, pre requisites, dependencies,
			development, testing, tutorial, building, deploying`) != "" && h.find("usage, options") == "",
		auxiliary: folders.find(auxiliaryFolders) != "",
		upkeep:    h.find(upkeepHeadings) != "" || folders.find("contributing, contributors, packaging, github") != "",
		aside: h.find(`related, alternative, alternatives, comparison, competition, see also, contents, roadmap, todo, motivation, rationale,
			why, how it works, how does it work, internals, origin, community, ecosystem, other tools, other programs, third party`) != "" ||
			among(strings.ToLower(headings), "benchmark benchmarks performance"),
	}
}

const upkeepHeadings = `license, licence, licenses, licences, licensing, copyright, contributing, contribute, contribution, contributions,
	contributors, contributor, conduct, authors, maintainers, maintainer, credits, acknowledgement, acknowledgements, acknowledgment,
	acknowledgments, thanks, thank you, sponsors, sponsor, sponsorship, backers, donate, donations, citing, citation, hacking, pull requests,
	releases, releasing, release checklist, release process, release policy, new release, a release`

const auxiliaryFolders = `example, examples, tutorial, deploying, testdata, fixtures, vendor, third party, fuzz, benches,
	benchmark, benchmarks, benchsuite, scripts`

// The wordings that decide a class.
const (
	instructions = "run install see clone download check visit refer try please don't"
	promises     = `never, always, must, does not, doesn't, will not, won't, cannot, can't, refuses, rejects, by default`
	limits       = `can be missed, not supported, unsupported, does not support, doesn't support, not yet, not implemented`
	opinions     = `easy, easier, easiest, simple, fast, faster, powerful, great, good, better, best, nice, lightweight, elegant, efficient,
		robust, friendly, convenient, useful, helpful, helps, handy, straightforward, awesome, popular, tiny, cheap, cleaner, practical, perfect,
		probably, might, likely, mostly, very, really, quite, performance, scales, inspired, designed, philosophy, compatible,
		i, i'm, i've, my, we, we're, we've, we'll, our, us, let's, thank, thanks`
	advice = `make sure, be sure, need to, you need, you will, you'll, you should, you must, you could, you may, you have, you wish, you want, you would, you are, you're, your own,
		recommend, recommended, please, consider, install, installed, installing, go get, dependency, dependencies, learn more, more information, more details`
	pointers = `here, here's, there are, originally, similar to, to see, the following, example, this is, this allows, this means, this makes, this way, this section,
		this document, this folder, this directory, implemented, built on, this repository, this project, this package, this approach, this can be, as you can see, above, below, take a look,
		other than, therefore, in contrast, unlike`
)

// classify gives a sentence its class and the reason for it. The first rule that matches wins.
func classify(s sentence, names []string, at place) (class, reason string) {
	p := newPhrase(s.text)
	words := strings.Fields(string(p))
	promise := p.find(promises)
	// A line of reference, such as "--quiet: print nothing", is a claim however it is worded.
	defines := len(names) > 0 && strings.HasPrefix(s.text, names[0])
	hasOption := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "--") })
	switch {
	case at.history:
		return ClassProse, ReasonHistory
	case at.upkeep:
		return ClassProse, ReasonUpkeep
	case at.aside:
		return ClassProse, ReasonAside
	case len(words) == 0 || s.linked:
		return ClassProse, ReasonLink
	case strings.HasSuffix(s.text, "?"):
		return ClassProse, "question"
	case s.leadsIn && !hasOption:
		return ClassProse, "lead-in"
	case len(words) <= 6 && !defines && promise == "" && !slices.ContainsFunc(words, isVerbLike):
		return ClassProse, "fragment with no verb"
	case s.command || among(words[0], instructions) && !at.features || p.find("sudo") != "":
		return ClassSetup, "instruction"
	case at.auxiliary:
		return ClassSetup, ReasonAuxiliary
	case at.limits && p.find("you, there are") == "":
		return ClassLimit, "under a heading about limits"
	case p.find(limits) != "":
		return ClassLimit, "phrased as a limit"
	case promise != "" && p.find("you, we, i") == "":
		return ClassBehaviour, "promise word: " + promise
	case at.setup:
		return ClassSetup, "under a setup heading"
	case isPositioning(words):
		return ClassProse, "positioning"
	case defines:
		return ClassBehaviour, "describes " + names[0]
	case hasOption:
		return ClassBehaviour, "names an option"
	case strings.Contains(s.text, "://"):
		return ClassSetup, "names an address"
	case isThirdPerson(words):
		return ClassBehaviour, "starts with a verb"
	case p.find(advice) != "":
		return ClassSetup, "advice: " + p.find(advice)
	case p.find(opinions) != "":
		return ClassProse, "opinion: " + p.find(opinions)
	case p.find(pointers) != "":
		return ClassProse, "commentary: " + p.find(pointers)
	case p.find("only, no") != "":
		return ClassBehaviour, "promise word: " + p.find("only, no")
	}
	return ClassBehaviour, "statement"
}

func isVerbLike(word string) bool {
	return word[len(word)-1] > unicode.MaxASCII || // the rules know only English, so other languages get the benefit of the doubt
		among(word, "is are has have can will may do get set add use make keep return support") ||
		len(word) > 3 && (strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "ed"))
}

// isThirdPerson recognises the first word of "Greets a user" by what follows it, since "Users are greeted" starts alike.
func isThirdPerson(words []string) bool {
	return len(words) > 1 && len(words[0]) > 3 && strings.HasSuffix(words[0], "s") && !strings.HasSuffix(words[0], "'s") &&
		!strings.HasSuffix(words[0], "ss") && !among(words[0], "this thus always sometimes besides perhaps thanks") &&
		!among(words[1], "of which that in for as with from before after without") &&
		!slices.ContainsFunc(words[1:min(5, len(words))], func(word string) bool { return among(word, "is are can may must will have do should") })
}

// isPositioning recognises a sentence that says what the project is, such as "Grove is a code map".
func isPositioning(words []string) bool {
	at := slices.Index(words, "is")
	if at >= 1 && at+2 < len(words) && among(words[at+1], "just also basically") {
		words = slices.Delete(slices.Clone(words), at+1, at+2)
	}
	return at >= 1 && at <= 2 && words[0] != "that" && at+1 < len(words) && (among(words[at+1], "a an the") || strings.HasSuffix(words[at+1], "'s"))
}

// namesIn returns the options and identifiers that a sentence mentions: whatever is spelt as one, a code span
// of one word, and the one word that fills the first cell of a table row.
func namesIn(s sentence) (names []string) {
	spans := strings.Split(string(s.code), "\n")
	for i, field := range strings.Fields(strings.NewReplacer("/-", " -", "(", " ", "=", " ").Replace(s.text)) {
		name := strings.Trim(field, `,;:.!?()[]<>"'`)
		isCode := slices.Contains(spans, name) || slices.Contains(spans, name+"()") || i == 0 && strings.HasSuffix(field, ";")
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !isNameByte(byte(r)) && r != '-' && r != '.' }) {
			continue
		}
		if among(strings.TrimPrefix(path.Ext(name), "."), "exe md txt json toml yaml yml html js ts py rs go sh") {
			continue // a file
		}
		if letters := strings.TrimLeft(name, "-"); letters != "" && isLower(letters[0]|0x20) && !slices.Contains(names, name) &&
			(isCode || name[0] == '-' || strings.Contains(name, "_") || isMixedCase(name) && (i == 0 || !isBrandLike(name, s.text))) {
			names = append(names, name)
		}
	}
	return names
}

// isBrandLike holds for GitHub and macOS, but not for maxCount or NewClient().
func isBrandLike(name, text string) bool {
	return (isUpper(name[0]) || isUpper(name[len(name)-1])) && !strings.Contains(text, name+"(")
}

func isMixedCase(name string) bool {
	for i := 1; i < len(name); i++ {
		if isLower(name[i-1]) && isUpper(name[i]) {
			return !strings.Contains(name, "-")
		}
	}
	return false
}
