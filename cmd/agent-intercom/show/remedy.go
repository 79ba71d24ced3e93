package show

import (
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
)

var remedies = map[intercom.Remedy]string{
	intercom.NameRecipient:   "name the peer that is to be asked",
	intercom.NameMessage:     "give the id of the message, and end a task with --status",
	intercom.ChooseSender:    "choose by its id or --to",
	intercom.ChooseMessage:   "choose by its id or --which",
	intercom.FindMessage:     "take an id from the history or your inbox",
	intercom.ReadFirst:       "run `" + host.Product + " inbox` first, or give the message's id",
	intercom.AddToThread:     "to add something, reply without --status",
	intercom.EndByReply:      "end it with `" + host.Product + " reply --status`",
	intercom.OmitSender:      "leave --to out",
	intercom.OmitWhich:       "leave --which out",
	intercom.OmitTeam:        "leave --team out",
	intercom.NameTeam:        "give one with --team",
	intercom.JoinExisting:    "join it with `team join`, or choose another name",
	intercom.ChooseOtherName: "choose another with --as",
}

// Remedy words the remedy of a refusal for somebody who types commands.
func Remedy(refusal *intercom.Refusal) string {
	switch refusal.Remedy {
	case intercom.MakeWritable:
		return view.MakeWritable(refusal.Subject)
	case intercom.UseShellID:
		return "use your address's id: --as " + host.ShellWord(refusal.Subject)
	}
	return remedies[refusal.Remedy]
}
