package mcptool

import (
	"strings"
	"testing"

	"agent-intercom/internal/excerpt"
)

type file struct {
	Name    string `json:"name"`
	Content string `json:"content,omitempty"`
}

type order struct {
	To        string   `json:"to"`
	Kind      string   `json:"kind,omitempty" enum:"ask,task"`
	TimeoutMs int64    `json:"timeout_ms,omitempty"`
	Urgent    *bool    `json:"urgent,omitempty"`
	Paths     []string `json:"paths,omitempty"`
	Numbers   []int    `json:"numbers,omitempty"`
	Files     []file   `json:"files,omitempty"`
	ReplyTo   string   `json:"replyTo,omitempty" unlisted:"true"`
}

func TestWhatHasOnePlainMeaningIsAccepted(t *testing.T) {
	for given, want := range map[string]string{
		`"timeout_ms":"1500"`:                    `"timeout_ms":1500`,
		`"timeout_ms":6e4`:                       `"timeout_ms":60000`,
		`"timeout_ms":" 5.0 "`:                   `"timeout_ms":5`,
		`"timeout_ms":9007199254740993`:          `"timeout_ms":9007199254740993`,
		`"timeoutMs":1,"timeout_ms":"1"`:         `"timeout_ms":1`,
		`"urgent":"False"`:                       `"urgent":false`,
		`"kind":"Task"`:                          `"kind":"task"`,
		`"reply_to":"12"`:                        `"replyTo":"12"`,
		`"paths":"[\"a\", \"b\"]"`:               `"paths":["a","b"]`,
		`"paths":"[ab].go"`:                      `"paths":["[ab].go"]`,
		`"paths":"007"`:                          `"paths":["007"]`,
		`"numbers":"7"`:                          `"numbers":[7]`,
		`"files":{"name":"a"}`:                   `"files":[{"name":"a"}]`,
		`"files":"{\"name\":\"a\"}"`:             `"files":[{"name":"a"}]`,
		`"kind":"ask","paths":"","team":null`:    `"kind":"ask"`,
		`"kind":"ask","explanation":"to see it"`: `"kind":"ask"`,
	} {
		var got order
		err := reader{skipRemarks: true}.decode([]byte(`{"to":"[1]",`+given+`}`), schemaOf[order](), &got)
		if want := `{"to":"[1]",` + want + `}`; err != nil || string(excerpt.JSON(got)) != want {
			t.Errorf("%s: got %s (%v), want %s", given, excerpt.JSON(got), err, want)
		}
	}
}

func TestWhatCouldChangeTheMeaningIsRefused(t *testing.T) {
	for given, want := range map[string]string{
		`{"to":"a","status":"done"}`:                   `unknown argument "status"; this tool takes [to kind timeout_ms urgent paths numbers files]`,
		`{"to":"a","timeout":1}`:                       `unknown argument "timeout"`,
		`{"to":"a","dry_run":true}`:                    `unknown argument "dry_run"`,
		`{"to":"a","files":[{"name":"a","path":"b"}]}`: `unknown argument "files.path"; this tool takes [name content] in files`,
		`{"to":"a","files":[{"content":"b"}]}`:         `"files.name" is required`,
		`{"to":"a","To":"b"}`:                          `"to" is given twice`,
		`{"to":"a","timeout_ms":"5s"}`:                 `"timeout_ms" must be of type integer, not "5s"`,
		`{"to":"a","timeout_ms":"1 2"}`:                `"timeout_ms" must be of type integer`,
		`{"to":"a","timeout_ms":1.5}`:                  `"timeout_ms" must be of type integer`,
		`{"to":"a","timeout_ms":1e999}`:                `"timeout_ms" must be of type integer`,
		`{"to":"a","urgent":"maybe"}`:                  `"urgent" must be of type boolean`,
		`{"to":"a","paths":"['a', 'b']"}`:              `"paths" must be a JSON array`,
		`{"to":"a","paths":"[a, b]"}`:                  `"paths" must be a JSON array`,
		`{"to":"a","paths":[null]}`:                    `"paths" must be of type string`,
		`{"to":["a","b"]}`:                             `"to" must be of type string`,
		`{"to":5}`:                                     `"to" must be of type string, not number`,
		`{"to":null}`:                                  `"to" is required`,
		`null`:                                         `"to" is required`,
		`[]`:                                           "must be a JSON object",
	} {
		err := reader{skipRemarks: true}.decode([]byte(given), schemaOf[order](), new(order))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", given, err, want)
		}
	}
}

func TestAnUnlistedArgumentCostsNoTokens(t *testing.T) {
	if shown := string(excerpt.JSON(listed(schemaOf[order]()))); strings.Contains(shown, "replyTo") || !strings.Contains(shown, "timeout_ms") {
		t.Error(shown)
	}
}
