package scan

import (
	"encoding/binary"
	"errors"
	"strings"
)

// format begins every stamp. Raise it when the encoding or any rule of reading changes, so that caches refill.
const format = "7"

// MarshalBinary encodes the file for a cache, several times faster than JSON would. It never fails.
func (f *File) MarshalBinary() ([]byte, error) {
	size := 128 + len(f.Path) + len(f.Words)
	for i := range f.Items {
		it := &f.Items[i]
		size += 32 + len(it.Before) + len(it.After) + len(it.Name) + len(it.Source) + len(it.Parent) + len(it.Reason) + len(it.Words)
	}
	data := appendStrings(make([]byte, 0, size), f.Path, f.Stamp, string(f.Role), f.Language, f.Words)
	data = binary.AppendUvarint(data, uint64(len(f.Items)))
	for i := range f.Items {
		it := &f.Items[i]
		data = appendNumbers(data, it.Line, it.Level)
		data = appendStrings(data, it.Kind, it.Name, it.Source, it.Parent, it.Class, it.Reason, it.Words, strings.Join(it.Labels, " "))
	}
	data = appendStrings(data, f.Options)
	for i := range f.Items {
		it := &f.Items[i]
		data = appendNumbers(data, it.Start, it.End, it.Digest)
		data = appendStrings(data, it.Before, it.After)
	}
	return data, nil
}

func appendNumbers(data []byte, numbers ...int) []byte {
	for _, number := range numbers {
		data = binary.AppendUvarint(data, uint64(number))
	}
	return data
}

func appendStrings(data []byte, texts ...string) []byte {
	for _, text := range texts {
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	return data
}

// UnmarshalBinary decodes what MarshalBinary wrote. It keeps no reference to data.
func (f *File) UnmarshalBinary(data []byte) error {
	d := decoder{data: data, text: string(data)}
	*f = File{Path: d.string(), Stamp: d.string(), Role: Role(d.string()), Language: d.string(), Words: d.string()}
	if count := d.length(); count > 0 {
		f.Items = make([]Item, count)
	}
	for i := range f.Items {
		it := &f.Items[i]
		*it = Item{
			Line: d.number(), Level: d.number(), Kind: d.string(), Name: d.string(), Source: d.string(),
			Parent: d.string(), Class: d.string(), Reason: d.string(), Words: d.string(),
		}
		if labels := d.string(); labels != "" {
			it.Labels = strings.Fields(labels)
		}
	}
	// Formats before 6 end here, and a store holds them until its next scan.
	if d.at < len(data) {
		f.Options = d.string()
		for i := range f.Items {
			it := &f.Items[i]
			it.Start, it.End, it.Digest = d.number(), d.number(), d.number()
			it.Before, it.After = d.string(), d.string()
		}
	}
	if d.damaged || d.at != len(data) {
		return errors.New("the cached scan of a file is damaged")
	}
	return nil
}

// decoder cuts every string from one copy of the data.
type decoder struct {
	data    []byte
	text    string
	at      int
	damaged bool
}

func (d *decoder) number() int {
	value, size := binary.Uvarint(d.data[d.at:])
	if size <= 0 || value >= 1<<31 {
		d.damaged = true
		return 0
	}
	d.at += size
	return int(value)
}

func (d *decoder) length() int {
	n := d.number()
	if n > len(d.data)-d.at {
		d.damaged = true
		return 0
	}
	return n
}

func (d *decoder) string() string {
	n := d.length()
	d.at += n
	return d.text[d.at-n : d.at]
}
