package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"agent-intercom/e2e/model"
)

func init() {
	scenario("grove/scan", groveScan)
	scenario("grove/start", groveStart)
	scenario("grove/search", groveSearch)
}

// groveScan stores a map of Go's own source, beside ctags writing its tags for the same.
func groveScan(b *bench) {
	src := filepath.Join(strings.TrimSpace(b.WithGoCaches().Run("go", "env", "GOROOT")), "src")
	scan := []string{"scan", "go", "--max-files", "1000000", "--max-seconds", "600"}
	forget := func() {
		b.Check(os.RemoveAll(b.Path("~/.grove")))
		b.Run("grove", "project", "create", "go", "--root", src)
	}
	first := b.process("first scan, stored", "", "grove", scan...)
	b.compare(10, b.process("ctags", "", "ctags", "-R", "--languages=Go", "-f", b.Path("~/tags"), src),
		subject{first.name, func() time.Duration {
			forget()
			return first.sample()
		}},
		b.process("unchanged rescan", "", "grove", scan...),
		b.process("rescan after one file has gone", "", "grove", append(scan, "--exclude", "fmt/print.go")...),
		b.process("blueprint, a page", "", "grove", "blueprint", "go", "--offset", "50000"),
		b.process("blueprint, a query", "", "grove", "blueprint", "go", "--query", "ReadFull"),
		b.process("gaps, a page", "", "grove", "gaps", "go"),
		b.process("judge, a page of cards", "", "grove", "judge", "go", "--id", "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20"))

	forget()
	cmd := b.Command("grove", scan...)
	b.Check(cmd.Run())
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e6
	if runtime.GOOS == "linux" { // It counts KiB, and macOS bytes.
		peak *= 1024
	}
	b.figure("peak memory of the first scan", peak, "MB")
}

func groveStart(b *bench) {
	b.Run("grove", "status")
	b.compare(50, b.spawnFloor(),
		b.serverStart("start to initialize", "grove", "mcp"),
		b.process("grove status", "", "grove", "status"))
}

// groveSearch searches 10,000 notes of 150 words, drawn from 20,000 with the skew of a natural language.
func groveSearch(b *bench) {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := make([]string, 20_000)
	for i := range vocabulary {
		for range 3 + random.IntN(7) {
			vocabulary[i] += string(rune('a' + random.IntN(26)))
		}
	}
	rank := rand.NewZipf(random, 1.05, 2, uint64(len(vocabulary)-1))
	text := func(length int) string {
		words := make([]string, length)
		for i := range words {
			words[i] = vocabulary[rank.Uint64()]
		}
		return strings.Join(words, " ")
	}
	client := b.MCP("bench", "grove", "mcp")
	write := func(key string) {
		client.Call("grove_knowledge_write", model.Args{"key": key, "title": text(5), "body": text(150)}, nil)
	}
	for i := range 10_000 {
		write(fmt.Sprint("note-", i))
	}
	search := func(name, query string) subject {
		var found struct{ Data struct{ Total int } }
		client.Call("grove_knowledge_search", model.Args{"query": query}, &found)
		return timed(fmt.Sprintf("%s (%d hits)", name, found.Data.Total), func() { client.Call("grove_knowledge_search", model.Args{"query": query}, nil) })
	}
	b.compare(100, timed("grove_status", func() { client.Call("grove_status", model.Args{}, nil) }),
		search("a rare word", vocabulary[5000]),
		search("two middling words", vocabulary[60]+" "+vocabulary[90]),
		search("a prefix", vocabulary[300][:3]+"*"),
		search("a question", fmt.Sprintf("how do we %s the %s %s?", vocabulary[200], vocabulary[500], vocabulary[2000])),
		search("the commonest word", vocabulary[0]),
		timed("write a note", func() { write("one-more") }))
}
