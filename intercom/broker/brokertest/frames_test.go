package brokertest

import (
	"strings"
	"testing"
)

// The bridge's tests prove little unless the fake refuses what the real brokers do.
func TestDecodeIsStrict(t *testing.T) {
	const good = `{"type":"send","to":"a","message":{"id":"m","timestamp":1,"replyTo":"q","content":{"text":"","attachments":[{"type":"file","name":"n","content":""}]}}}`
	if _, err := decode([]byte(good)); err != nil {
		t.Fatal(err)
	}
	for _, change := range [][2]string{
		{`"send"`, `"post"`}, {`"to":"a",`, ``}, {`"a"`, `"` + strings.Repeat("😀", 257) + `"`}, {`"m"`, "\"\xff\""}, {`:1,`, `:"1",`},
		{`"replyTo"`, `"replyto"`}, {`"q"`, `""`}, {`"text":""`, `"text":"","kind":"task"`}, {`"name":"n",`, ``}, {`"n"`, `"n","language":null`},
	} {
		if _, err := decode([]byte(strings.Replace(good, change[0], change[1], 1))); err == nil {
			t.Errorf("%.30s in place of %s passes", change[1], change[0])
		}
	}
}
