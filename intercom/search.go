package intercom

import (
	"fmt"
	"strings"
	"unicode"
)

const maxSearchWords = 32

// matchAll is the FTS5 query for all the words of a search, in the mail of one peer or, for zero, of anyone.
// It quotes each word, so that nothing in it is read as syntax.
func matchAll(party int64, search string) (string, error) {
	var terms []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(search, "\x00", " ")) {
		if strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }) {
			terms = append(terms, `body:"`+strings.ReplaceAll(word, `"`, `""`)+`"`)
		}
		if len(terms) > maxSearchWords {
			break
		}
	}
	if len(terms) == 0 || len(terms) > maxSearchWords {
		return "", refuse("a search needs from 1 to %d words with a letter or digit in them", maxSearchWords)
	}
	if party != 0 {
		terms = append(terms, fmt.Sprintf("parties:p%d", party))
	}
	return strings.Join(terms, " AND "), nil
}

// index brings the search index up to date, in batches so that senders get their turns.
func (s *Store) index() error {
	behind, err := read(s, (*tx).indexIsBehind)
	if err != nil || !behind {
		return err
	}
	return s.inBatches((*tx).indexBatch)
}

func (t *tx) indexIsBehind() (bool, error) {
	return value[bool](t, "SELECT EXISTS (SELECT 1 FROM messages WHERE seq > (SELECT indexed FROM upkeep))")
}

// reindex is a statement that indexes messages, up to the condition that selects them.
const reindex = `INSERT OR REPLACE INTO search (rowid, parties, body) SELECT seq, format('p%d p%d', sender, recipient), concat_ws(' ', text,
	(SELECT group_concat((value ->> 'name') || ' ' || (value ->> 'content'), ' ') FROM json_each(nullif(attachments, ''))))
	FROM messages WHERE `

func (t *tx) indexBatch() (more bool, err error) {
	const batchRows, batchBytes = 200, 256 << 10
	var from, through int64
	err = t.Scan(fields(&from, &through), `SELECT indexed, ifnull((SELECT max(seq) FROM (
			SELECT seq, sum(size) OVER (ORDER BY seq) - size AS before FROM (
				SELECT seq, octet_length(text) + octet_length(attachments) AS size FROM messages WHERE seq > indexed ORDER BY seq LIMIT ?
			)) WHERE before < ?), indexed) FROM upkeep`, batchRows, batchBytes)
	if err != nil {
		return false, err
	}
	if err := t.Exec(reindex+"seq > ?1 AND seq <= ?2; UPDATE upkeep SET indexed = ?2", from, through); err != nil {
		return false, err
	}
	return t.indexIsBehind()
}
