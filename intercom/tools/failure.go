package tools

import (
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

var remedies = map[intercom.Remedy]string{
	intercom.NameRecipient: "say who is to be asked with `to`",
	intercom.NameMessage:   "reply to any message by its contextId, and end a task with a status",
	intercom.ChooseSender:  "choose by askId, contextId or `to`",
	intercom.ChooseMessage: "choose by askId, contextId or `which`",
	intercom.FindMessage:   "take an id from intercom_pending or intercom_history",
	intercom.ReadFirst:     "call intercom_pending first, or give the message's id",
	intercom.AddToThread:   "to add something, reply with only its contextId",
	intercom.EndByReply:    "end it with a reply that has a status: intercom_reply",
	intercom.OmitSender:    "leave `to` out",
	intercom.OmitWhich:     "leave `which` out",
	intercom.OmitTeam:      "leave `team` out",
	intercom.NameTeam:      "give one as `team`",
	intercom.JoinExisting:  "join it without create, or choose another name",
	intercom.FindAddress:   "intercom_whoami gives its present one",
}

func failure(err error) any {
	return view.FailureOf(err, func(refusal *intercom.Refusal) string {
		if refusal.Remedy == intercom.MakeWritable {
			return view.MakeWritable(refusal.Subject)
		}
		return remedies[refusal.Remedy]
	})
}
