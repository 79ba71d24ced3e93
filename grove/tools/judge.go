package tools

import (
	"cmp"
	"context"

	"agent-intercom/grove"
	"agent-intercom/internal/mcptool"
)

type verdictArgs struct {
	ID      int64  `json:"id"`
	Verdict string `json:"verdict" enum:"untested,tested,not_a_claim,not_implemented,undocumented,documented"`
	Why     string `json:"why,omitempty"`
	Test    string `json:"test,omitempty" jsonschema:"path:line; required for tested"`
}

func (t *toolbox) addJudgeTool() {
	type judgeArgs struct {
		Project  project       `json:"project,omitempty"`
		Verdicts []verdictArgs `json:"verdicts,omitempty"`
		Limit    *int          `json:"limit,omitempty" jsonschema:"Cards to take; default 20" min:"0"`
		IDs      []int64       `json:"ids,omitempty" jsonschema:"Show these findings' cards instead"`
		Author   string        `json:"author,omitempty"`
	}
	add(t, "grove_judge", mcptool.Adds, "Rescan, record verdicts and take the next cards: doc sentences with their nearest tests, "+
		"and modules that seem undocumented. Cards can miss tests, so search before you say untested.",
		func(ctx context.Context, s *grove.Store, in judgeArgs) (grove.Cards, error) {
			judge, err := t.caller(ctx, s, in.Author)
			if err != nil {
				return grove.Cards{}, err
			}
			request := grove.JudgeRequest{
				Project: string(in.Project), Judge: judge, IDs: in.IDs, Limit: *cmp.Or(in.Limit, new(grove.DefaultCards)),
				MaxBytes: mcptool.Limit(ctx) - len(encode(struct{}{})),
			}
			for _, verdict := range in.Verdicts {
				request.Verdicts = append(request.Verdicts, grove.Verdict(verdict))
			}
			return s.Judge(ctx, request)
		})
}
