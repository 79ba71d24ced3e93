package scan

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Words splits text at punctuation, digits and changes of case, and returns its distinct words in lower case.
// Single letters are dropped. Scripts that are written without spaces give overlapping pairs of characters.
func Words(text string) []string {
	set := wordSets.Get().(*wordSet)
	defer wordSets.Put(set)
	set.add([]byte(text))
	return strings.Fields(set.take())
}

// CodeWords joins by spaces the Words of text, each name of several words as one word, and each short option as it is written.
func CodeWords(text string) string {
	set := wordSets.Get().(*wordSet)
	defer wordSets.Put(set)
	set.split([]byte(text), true)
	return set.take()
}

var wordSets = sync.Pool{New: func() any { return new(wordSet) }}

// maxWord is the length in bytes above which a word is taken for data.
const maxWord = 48

// wordSet collects distinct words. Nearly every byte of a project passes through it, so it keeps a hash table of
// its own that allocates nothing and is emptied in constant time.
type wordSet struct {
	joined []byte
	slots  []wordSlot
	count  int
	round  uint32 // a slot from another round is free
}

type wordSlot struct{ hash, round uint32 }

// take returns the words joined by spaces, and empties the set.
func (s *wordSet) take() string {
	words := string(s.joined[:max(0, len(s.joined)-1)])
	s.joined, s.count = s.joined[:0], 0
	s.round++
	return words
}

func isLower(c byte) bool { return c-'a' < 26 }
func isUpper(c byte) bool { return c-'A' < 26 }

// foldCase lowers an ASCII letter without a branch. It leaves alone the bytes of other scripts.
func foldCase(c byte) byte { return c | ^c>>2&0x20 }

func isDigit(c byte) bool { return c-'0' < 10 }

func (s *wordSet) add(text []byte) { s.split(text, false) }

// split adds the words of text. With compounds it also adds each name of several words as one, so that --log-ip,
// log_ip and logIP all give logip, and each short option as it is written, since -v is not -V.
func (s *wordSet) split(text []byte, compounds bool) {
	name, parts := 0, 0 // where the name in hand starts, and its words so far
	for i := 0; i < len(text); {
		c := text[i]
		if !isLower(c|0x20) && c < utf8.RuneSelf {
			if parts > 0 && c != '_' && c != '-' && !isDigit(c) {
				if parts > 1 && compounds {
					s.insertCompound(text[name:i])
				}
				parts = 0
			}
			i++
			if c == '\\' && i < len(text) && (text[i] == 'n' || text[i] == 't') {
				i++
			}
			continue
		}
		start := i
		parts++
		if parts == 1 {
			name = i
		}
		for i < len(text) && isUpper(text[i]) {
			i++
		}
		// The last capital of HTTPServer starts the next word, but that of URLs does not.
		if i-start > 1 && i < len(text) && isLower(text[i]) && (text[i] != 's' || i+1 < len(text) && isLower(text[i+1])) {
			i--
		} else {
			for i < len(text) && isLower(text[i]) {
				i++
			}
		}
		switch {
		case i < len(text) && text[i] >= utf8.RuneSelf:
			i, parts = s.addUnicode(text, start), 0
		case i-start > 1:
			s.insert(text[start:i])
		case compounds && opensOption(text[:start]) && s.isNew(uint32(c)):
			s.joined = append(s.joined, '-', c, ' ')
		}
	}
	if parts > 1 && compounds {
		s.insertCompound(text[name:])
	}
}

// opensOption reports whether text ends in a dash that starts a string, or a word of a command.
func opensOption(text []byte) bool {
	end := len(text) - 1
	return end > 0 && text[end] == '-' && strings.IndexByte("\"'` ", text[end-1]) >= 0
}

func (s *wordSet) insertCompound(name []byte) {
	letters := make([]byte, 0, maxWord+1)
	for _, c := range name {
		if isLower(c|0x20) && len(letters) <= maxWord {
			letters = append(letters, c)
		}
	}
	s.insert(letters)
}

// addUnicode adds the word at start, which has more than ASCII in or after it, and returns where to go on.
func (s *wordSet) addUnicode(text []byte, start int) int {
	unspaced := func(r rune) bool {
		return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
	}
	first, size := utf8.DecodeRune(text[start:])
	end := start + size
	if unspaced(first) {
		if second, size := utf8.DecodeRune(text[end:]); unspaced(second) {
			s.insert(text[start : end+size])
		}
		return end
	}
	if !unicode.IsLetter(first) {
		return end
	}
	for last := first; ; end += size {
		var r rune
		r, size = utf8.DecodeRune(text[end:])
		if !unicode.IsLetter(r) && !unicode.IsMark(r) || unspaced(r) || unicode.IsUpper(r) && unicode.IsLower(last) {
			break
		}
		last = r
	}
	if utf8.RuneCount(text[start:end]) > 1 {
		s.insert([]byte(strings.ToLower(string(text[start:end]))))
	}
	return end
}

// insert trusts a 32-bit hash: about one large file in a thousand loses one word.
func (s *wordSet) insert(word []byte) {
	if len(word) > maxWord {
		return
	}
	hash := uint32(2166136261)
	for _, c := range word {
		hash = (hash ^ uint32(foldCase(c))) * 16777619
	}
	if !s.isNew(hash) {
		return
	}
	for _, c := range word {
		s.joined = append(s.joined, foldCase(c))
	}
	s.joined = append(s.joined, ' ')
}

// isNew counts a word in, unless it is there.
func (s *wordSet) isNew(hash uint32) bool {
	if 2*s.count >= len(s.slots) {
		s.grow()
	}
	if !s.occupy(hash) {
		return false
	}
	s.count++
	return true
}

// occupy puts a hash in its slot, and reports whether it was not there before.
func (s *wordSet) occupy(hash uint32) (isNew bool) {
	for i := hash ^ hash>>16; ; i++ {
		slot := &s.slots[i&uint32(len(s.slots)-1)]
		if slot.round != s.round+1 {
			*slot = wordSlot{hash, s.round + 1}
			return true
		}
		if slot.hash == hash {
			return false
		}
	}
}

func (s *wordSet) grow() {
	old := s.slots
	s.slots = make([]wordSlot, max(32, 4*len(old)))
	for _, slot := range old {
		if slot.round == s.round+1 {
			s.occupy(slot.hash)
		}
	}
}
