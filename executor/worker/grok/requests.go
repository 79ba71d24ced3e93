package grok

import (
	"context"
	"encoding/json"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/worker"
	grokhost "agent-intercom/internal/host/grok"
)

// serve answers Grok's requests, each in a goroutine of its own.
func (s *Session) serve(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	switch method {
	case "_x.ai/ask_user_question":
		return s.answer(params), nil
	case "_x.ai/hooks/run": // before each tool call
		_ = s.box.RestoreCovers() // If it fails, the sandbox ends, and Grok with it.
		return s.checkEdit(params), nil
	case acp.ClientMethodSessionRequestPermission:
		return refuse(params), nil
	default:
		return nil, acp.NewMethodNotFound(method)
	}
}

type hookReply struct {
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// checkEdit answers the hook before a tool call, whose input is that of a session's hook.
func (s *Session) checkEdit(params json.RawMessage) hookReply {
	event, err := grokhost.Host{}.Decode(params)
	if err != nil || len(event.Tool.Writes) == 0 || s.hooks.MayWrite == nil {
		return hookReply{}
	}
	if refusal := s.hooks.MayWrite(event.Tool.Writes); refusal != nil {
		return hookReply{Decision: "deny", Reason: refusal.Error()}
	}
	return hookReply{}
}

type answerReply struct {
	Outcome string              `json:"outcome"`
	Answers map[string][]string `json:"answers,omitempty"`
}

func (s *Session) answer(params json.RawMessage) answerReply {
	var request struct {
		Questions []worker.Question `json:"questions"`
	}
	t := s.currentTurn()
	if t == nil || s.hooks.OnQuestion == nil || json.Unmarshal(params, &request) != nil {
		return answerReply{Outcome: "cancelled"}
	}
	text, err := s.hooks.OnQuestion(t.ctx, request.Questions)
	if err != nil {
		return answerReply{Outcome: "cancelled"}
	}
	reply := answerReply{Outcome: "accepted", Answers: map[string][]string{}}
	for _, question := range request.Questions {
		reply.Answers[question.Text] = []string{text}
	}
	return reply
}

type permissionReply struct {
	Outcome struct {
		Outcome string `json:"outcome"`
		Option  string `json:"optionId,omitempty"`
	} `json:"outcome"`
	Meta struct {
		Message string `json:"followup_message"` // without one, a refusal ends the turn
	} `json:"_meta"`
}

// refuse turns down a call that no rule of the plan approves.
func refuse(params json.RawMessage) permissionReply {
	var request struct {
		Options []struct {
			ID   string `json:"optionId"`
			Kind string `json:"kind"`
		} `json:"options"`
	}
	_ = json.Unmarshal(params, &request)
	var reply permissionReply
	reply.Outcome.Outcome = "cancelled"
	reply.Meta.Message = "This run's rules do not allow that call. Carry on without it, or say what you need."
	for _, option := range request.Options {
		if option.Kind == string(acp.PermissionOptionKindRejectOnce) {
			reply.Outcome.Outcome, reply.Outcome.Option = "selected", option.ID
		}
	}
	return reply
}
