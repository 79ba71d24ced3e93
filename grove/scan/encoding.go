package scan

import (
	"encoding/binary"
	"errors"
	"strings"
)

// format begins every stamp. Raise it when the encoding or any rule of reading changes, so that caches refill.
const format = "7"

// Encode appends the file to data, for a cache. It is several times faster than JSON would be.
func (f *File) Encode(data []byte) []byte {
	data = appendStrings(data, f.Path, f.Stamp, string(f.Role), f.Language, f.Words)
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
	return data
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

// Decode reads what Encode wrote. It takes a string so that the file's texts can be parts of it, and need no copies.
func (f *File) Decode(data string) error {
	d := decoder{data: data}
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

type decoder struct {
	data    string
	at      int
	damaged bool
}

func (d *decoder) number() int {
	if d.at < len(d.data) && d.data[d.at] < 0x80 { // Nearly every number is one byte.
		d.at++
		return int(d.data[d.at-1])
	}
	value, size := binary.Uvarint([]byte(d.data[d.at:min(len(d.data), d.at+binary.MaxVarintLen32)]))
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
	return d.data[d.at-n : d.at]
}
