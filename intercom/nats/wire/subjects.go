// Package wire lays out the intercom on a NATS server: its subjects, streams and consumers, and what each machine may
// do with them. A hub and a team's cluster have the same layout.
//
// Each machine has a stream that is its mailbox, with a subject for each sender. One more stream keeps every machine's
// latest roster. A machine is online while it has a consumer of that stream, which the server deletes when the
// connection has gone. So machines send each other no heartbeats.
package wire

import "strings"

// Rosters is the stream of rosters. An empty roster says that its machine is no longer linked.
const Rosters = "INTERCOM_ROSTERS"

// MailboxPrefix and a machine's name make the name of its mailbox.
const MailboxPrefix = "INTERCOM_MAIL_"

// Mailbox is the stream of what a machine has yet to fetch.
func Mailbox(machine string) string { return MailboxPrefix + machine }

// MailSubject carries mail from one machine to another. Only the sender may publish there.
func MailSubject(to, from string) string { return "intercom.mail." + to + "." + from }

// RosterSubject carries a machine's roster. Only that machine may publish there.
func RosterSubject(machine string) string { return "intercom.roster." + machine }

// Inbox starts every subject on which a machine gets replies and deliveries.
func Inbox(machine string) string { return "intercom.inbox." + machine }

// LastToken is the machine that a subject ends in: the sender of mail or of a roster, or the subject of an advisory.
func LastToken(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

// The server's advisories that a machine has come online, and that one has gone.
const (
	Arrivals   = "$JS.EVENT.ADVISORY.CONSUMER.CREATED." + Rosters + ".*"
	Departures = "$JS.EVENT.ADVISORY.CONSUMER.DELETED." + Rosters + ".*"
)

// IsDeparture reports whether an advisory's subject is one of the Departures.
func IsDeparture(subject string) bool {
	return strings.HasPrefix(subject, strings.TrimSuffix(Departures, "*"))
}

// MailboxClosed is the server's advisory that the one consumer of a machine's mailbox has gone, perhaps with the mailbox.
func MailboxClosed(machine string) string {
	return "$JS.EVENT.ADVISORY.CONSUMER.DELETED." + Mailbox(machine) + ".*"
}

// ListOnline is the request for the names of the machines that are online.
const ListOnline = "$JS.API.CONSUMER.NAMES." + Rosters

// CreateConsumer is the request that makes a machine's consumer of a stream.
func CreateConsumer(stream, machine string) string {
	return "$JS.API.CONSUMER.CREATE." + stream + "." + machine
}

// LastSent is the request for the last that from has put in a mailbox, if that is still there.
func LastSent(to, from string) string {
	return "$JS.API.DIRECT.GET." + Mailbox(to) + "." + MailSubject(to, from)
}

// LastRoster is the request for a machine's own roster, which shows whether its name is in use.
func LastRoster(machine string) string {
	return "$JS.API.DIRECT.GET." + Rosters + "." + RosterSubject(machine)
}

// Permissions are the subjects that a machine needs.
type Permissions struct {
	Publish   []string `json:"publish"`
	Subscribe []string `json:"subscribe"`
}

// PermissionsOf lets a machine send only as itself, and read only its own mail.
func PermissionsOf(machine string) Permissions {
	publish := []string{
		MailSubject("*", machine),
		RosterSubject(machine),
		"$JS.API.DIRECT.GET.*." + MailSubject("*", machine),
		LastRoster(machine),
		ListOnline,
	}
	for _, stream := range []string{Mailbox(machine), Rosters} {
		publish = append(publish,
			CreateConsumer(stream, machine),
			"$JS.API.CONSUMER.DELETE."+stream+"."+machine,
			"$JS.ACK."+stream+"."+machine+".>",
			"$JS.ACK.*.*."+stream+"."+machine+".>", // The form that a server uses with the js_ack_fc_v2 flag.
		)
	}
	return Permissions{Publish: publish, Subscribe: []string{Inbox(machine) + ".>", Arrivals, Departures, MailboxClosed(machine)}}
}
