package main

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/grove"
)

func (a *app) judge() *cobra.Command {
	var (
		request      grove.JudgeRequest
		one          grove.Verdict
		file, author string
	)
	command := a.command("judge [NAME]", "Record verdicts, and show the next cards", func(c call) (any, error) {
		request.Project, request.Judge = c.args[0], caller(author)
		if file != "" {
			text, err := readInput(file)
			if err != nil {
				return nil, err
			}
			request.Verdicts = verdictsIn(text)
			if len(request.Verdicts) == 0 {
				return nil, invalid(`there is no verdict such as {"id":7,"verdict":"untested"} in this input: %.200q`, text)
			}
		}
		if one != (grove.Verdict{}) {
			if len(request.IDs) != 1 {
				return nil, invalid("--verdict, --why and --test need exactly one --id")
			}
			one.ID = request.IDs[0]
			request.Verdicts, request.IDs = append(request.Verdicts, one), nil
		}
		return c.store.Judge(c, request)
	})
	command.Example = "  grove judge app --text\n  grove judge app --id 7 --verdict tested --test tests/test_cart.py:40\n  grove judge app --verdicts verdicts.json"
	flags := command.Flags()
	flags.StringVar(&file, "verdicts", "", `a file, or - for standard input, with objects {"id","verdict","why","test"}; other text in it is passed over`)
	flags.Int64SliceVar(&request.IDs, "id", nil, "the card that --verdict is about; without that, the cards to show")
	flags.StringVar(&one.Verdict, "verdict", "", "untested, tested, not_a_claim or not_implemented; for a module, undocumented, documented or not_a_claim")
	flags.StringVar(&one.Why, "why", "", "the reason")
	flags.StringVar(&one.Test, "test", "", "the test that covers the sentence, as path:line")
	flags.IntVar(&request.Limit, "limit", grove.DefaultCards, "how many cards to take, from 0 to "+strconv.Itoa(grove.MaxLimit))
	return authorFlag(command, &author)
}

// verdictsIn finds the verdicts in a JSON list, in JSON lines or in a model's answer that has either.
// A damaged one comes back with only its id, so that it is refused by name and not lost in silence.
func verdictsIn(text string) (verdicts []grove.Verdict) {
	start := regexp.MustCompile(`\{\s*"(?:id"\s*:\s*"?(\d+)|verdict"|why"|test")`)
	for len(verdicts) <= grove.MaxVerdicts {
		at := start.FindStringSubmatchIndex(text)
		if at == nil {
			break
		}
		var found struct {
			grove.Verdict
			ID json.Number `json:"id"` // It may be quoted.
		}
		decoder := json.NewDecoder(strings.NewReader(text[at[0]:]))
		next := at[1]
		if decoder.Decode(&found) == nil {
			next = at[0] + int(decoder.InputOffset())
		} else if at[2] >= 0 {
			found.Verdict, found.ID = grove.Verdict{}, json.Number(text[at[2]:at[3]])
		}
		found.Verdict.ID, _ = found.ID.Int64() // No card has the id 0.
		verdicts = append(verdicts, found.Verdict)
		text = text[next:]
	}
	return verdicts
}
