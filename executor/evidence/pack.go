package evidence

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agent-intercom/internal/atomicfile"
)

const (
	packHeaderSize = 12
	// A blob up to this size is read whole, so that it need not be written if the store has it.
	smallBlob = 256 << 10
)

type objectID [sha1.Size]byte

// packedBlob is what a pack's index says of one blob.
type packedBlob struct {
	offset int64
	crc    uint32
}

// packWriter adds blobs to the store as one pack in git's format. It does not compress them, and
// needs no git process, which makes it several times as fast as git fast-import.
type packWriter struct {
	dir      string
	file     *os.File // created for the first new blob
	out      *bufio.Writer
	size     int64
	crc      uint32 // of the blob being written
	deflater *zlib.Writer
	buffer   []byte
	blobs    map[objectID]packedBlob
	err      error
}

func (o objects) newPack() *packWriter {
	return &packWriter{dir: filepath.Join(o.dir, "objects", "pack"), blobs: map[objectID]packedBlob{}}
}

// newBlobHash gives a blob's id, once its contents have been written to it.
func newBlobHash(size int64) hash.Hash {
	sum := sha1.New()
	fmt.Fprintf(sum, "blob %d\x00", size)
	return sum
}

// add stores size bytes and returns their id, or "" if content had fewer. Contents whose id is
// stored already are not stored again. A failure to write is reported by close.
func (p *packWriter) add(content io.Reader, size int64, stored string) string {
	if need := int(min(size+1, smallBlob)); len(p.buffer) < need {
		p.buffer = make([]byte, min(2*need, smallBlob))
	}
	sum := newBlobHash(size)
	content = io.TeeReader(io.LimitReader(content, size), sum)
	var id objectID
	isNew := func() bool {
		sum.Sum(id[:0])
		_, repeated := p.blobs[id]
		return !repeated && hex.EncodeToString(id[:]) != stored
	}
	if size <= smallBlob {
		if _, err := io.ReadFull(content, p.buffer[:size]); err != nil {
			return ""
		}
		if !isNew() {
			return hex.EncodeToString(id[:])
		}
		content = bytes.NewReader(p.buffer[:size])
	}
	if p.file == nil && !p.create() {
		return ""
	}
	start := p.size
	if p.writeBlob(content, size) != size {
		p.truncate(start)
		return ""
	}
	if isNew() {
		p.blobs[id] = packedBlob{offset: start, crc: p.crc}
	} else {
		p.truncate(start)
	}
	return hex.EncodeToString(id[:])
}

func (p *packWriter) create() bool {
	if p.file, p.err = os.CreateTemp(p.dir, "tmp_pack"); p.err != nil {
		return false
	}
	p.out = bufio.NewWriterSize(p.file, 128<<10)
	p.deflater, _ = zlib.NewWriterLevel(p, zlib.NoCompression) // The level is a valid one.
	_, _ = p.Write(make([]byte, packHeaderSize))
	return true
}

// Write appends to the pack. The buffer remembers a failure until it is flushed.
func (p *packWriter) Write(data []byte) (int, error) {
	p.size += int64(len(data))
	p.crc = crc32.Update(p.crc, crc32.IEEETable, data)
	return p.out.Write(data)
}

func (p *packWriter) writeBlob(content io.Reader, size int64) (written int64) {
	const blobType, more = 3 << 4, 0x80
	header := []byte{blobType | byte(size&15)}
	if size > 15 {
		header[0] |= more
		header = binary.AppendUvarint(header, uint64(size>>4))
	}
	p.crc = 0
	_, _ = p.Write(header)
	p.deflater.Reset(p)
	written, _ = io.CopyBuffer(p.deflater, content, p.buffer) // The caller sees that bytes are missing.
	_ = p.deflater.Close()
	return written
}

func (p *packWriter) truncate(size int64) {
	flushed := p.out.Flush()
	_, moved := p.file.Seek(size, io.SeekStart)
	p.size = size
	if p.err == nil {
		p.err = errors.Join(flushed, moved, p.file.Truncate(size))
	}
}

// close makes the blobs visible to git, once they are on disk.
func (p *packWriter) close() error {
	if p.file == nil {
		return p.err
	}
	defer os.Remove(p.file.Name())
	defer p.file.Close()
	if err := errors.Join(p.err, p.out.Flush()); err != nil || len(p.blobs) == 0 {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.blobs)))
	if _, err := p.file.WriteAt(header, 0); err != nil {
		return err
	}
	sum := sha1.New()
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(p.file, 0, p.size), p.buffer); err != nil {
		return err
	}
	checksum := sum.Sum(nil)
	if _, err := p.file.Write(checksum); err != nil {
		return err
	}
	if err := p.file.Sync(); err != nil {
		return err
	}
	name := filepath.Join(p.dir, fmt.Sprintf("pack-%x", checksum))
	if err := os.Rename(p.file.Name(), name+".pack"); err != nil {
		return err
	}
	return atomicfile.Write(name+".idx", p.index(checksum), atomicfile.Options{})
}

// index gives version 2 of git's pack index, which gitformat-pack(5) describes.
func (p *packWriter) index(packChecksum []byte) []byte {
	const largeOffset = 1 << 31
	ids := slices.SortedFunc(maps.Keys(p.blobs), func(a, b objectID) int { return bytes.Compare(a[:], b[:]) })
	index := []byte("\xfftOc\x00\x00\x00\x02")
	count := 0
	for first := range 256 {
		for count < len(ids) && int(ids[count][0]) == first {
			count++
		}
		index = binary.BigEndian.AppendUint32(index, uint32(count))
	}
	for _, id := range ids {
		index = append(index, id[:]...)
	}
	for _, id := range ids {
		index = binary.BigEndian.AppendUint32(index, p.blobs[id].crc)
	}
	var large []byte
	for _, id := range ids {
		offset := uint64(p.blobs[id].offset)
		if offset >= largeOffset {
			large = binary.BigEndian.AppendUint64(large, offset)
			offset = largeOffset | uint64(len(large)/8-1)
		}
		index = binary.BigEndian.AppendUint32(index, uint32(offset))
	}
	index = append(append(index, large...), packChecksum...)
	sum := sha1.Sum(index)
	return append(index, sum[:]...)
}
