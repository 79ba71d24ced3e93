package tools

import "agent-intercom/intercom/view"

// The results of the tools, and their parts. The shell prints the same ones.
//
//nolint:revive // Each is documented in package view.
type (
	Asked      = view.Asked
	Attachment = view.Attachment
	Body       = view.Body
	Entry      = view.Entry
	Failure    = view.Failure
	History    = view.History
	Joined     = view.Joined
	Listing    = view.Listing
	Party      = view.Party
	Pending    = view.Pending
	Record     = view.Record
	Sent       = view.Sent
	Session    = view.Session
	Teams      = view.Teams
)
