package gaps

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"math"
	"slices"

	"agent-intercom/grove/scan"
)

// saved is what cards need of an indexed project, besides its documents. Reading all the code takes most of the time
// that Index needs, and this spares a judge from paying that for each page of cards. The postings of the tests follow it.
type saved struct {
	Files, Terms int // these show that it belongs to the files and the documents at hand
	Subjects     []subject
	NotInCode    map[string]bool
	Tests        []Place
	TestLines    []lineRange
}

// subject is the part of a Finding from which its card is made.
type subject struct {
	Place     Place
	Key, Kind string
	Repeated  bool
}

// Save returns what Restore needs to give the cards of the project's findings.
func (p *Project) Save(findings []Finding) ([]byte, error) {
	s := saved{Files: len(p.files), Terms: len(p.tests.postings), NotInCode: p.notInCode, Tests: p.tests.entries, TestLines: p.testLines}
	for _, f := range findings {
		s.Subjects = append(s.Subjects, subject{f.Place, f.Key, f.Kind, f.Repeated})
	}
	var head bytes.Buffer
	if err := gob.NewEncoder(&head).Encode(s); err != nil {
		return nil, err
	}
	return p.tests.appendPostings(head.Bytes()), nil
}

// Restore returns a project that was saved, good only for Card and Near, and its findings without their Subject, Rank and Evidence.
// It takes the same files as Index did, but a file of code needs only its Path at first. The caller fills in
// a finding's own file before it calls Near, and the files that Near gives before it calls Card.
func Restore(data []byte, files []*scan.File) (*Project, []Finding, error) {
	var s saved
	rest := bytes.NewBuffer(data)
	if err := gob.NewDecoder(rest).Decode(&s); err != nil {
		return nil, nil, err
	}
	p := indexDocs(files)
	if s.Files != len(files) || s.Terms != len(p.tests.postings) || !p.tests.readPostings(rest.Bytes()) {
		return nil, nil, errors.New("the index was saved for other files")
	}
	p.tests.entries, p.testLines, p.notInCode = s.Tests, s.TestLines, s.NotInCode
	findings := make([]Finding, len(s.Subjects))
	for i, f := range s.Subjects {
		findings[i] = Finding{Place: f.Place, Key: f.Key, Kind: f.Kind, Repeated: f.Repeated}
	}
	return p, findings, nil
}

// appendPostings gives each term's list as its length and then its postings. There may be millions, for which gob is too slow.
func (x *index) appendPostings(data []byte) []byte {
	const usualSize = 6 // of a posting, in bytes
	total := 0
	for _, list := range x.postings {
		total += 1 + len(list)
	}
	data = slices.Grow(data, usualSize*total)
	for _, list := range x.postings {
		data = binary.AppendUvarint(data, uint64(len(list)))
		previous := int32(0)
		for _, p := range list {
			data = binary.AppendUvarint(data, uint64(p.entry-previous))
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(p.strength))
			previous = p.entry
		}
	}
	return data
}

// readPostings reports whether data was whole.
func (x *index) readPostings(data []byte) bool {
	for t := range x.postings {
		length, size := binary.Uvarint(data)
		if size <= 0 || length > uint64(len(data)) {
			return false
		}
		data = data[size:]
		list, entry := make([]posting, length), int32(0)
		for i := range list {
			step, size := binary.Uvarint(data)
			if size <= 0 || len(data) < size+4 {
				return false
			}
			entry += int32(step)
			list[i] = posting{entry, math.Float32frombits(binary.LittleEndian.Uint32(data[size:]))}
			data = data[size+4:]
		}
		x.postings[t] = list
	}
	return len(data) == 0
}
