package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

// shareTree records what the session does to files, and adds to a decision what keeps it from
// overwriting another session's work. A subagent's calls count as its session's.
func (c *call) shareTree(decision host.Decision) host.Decision {
	session := tree.Open(c.root).Session(c.owner.Box)
	tool := c.event.Tool
	treeCall := tree.Call{ID: tool.CallID, Tool: cmp.Or(tool.Ours, tool.Name), Reads: tool.Reads, Writes: tool.Writes, EndUnreported: tool.EndUnreported}
	switch kind := c.event.Kind; {
	case kind == host.BeforeTool && decision.Refuse == "":
		if err := session.Before(treeCall); err != nil {
			return refuse(editRefusal(err))
		}
	case kind == host.AfterTool && tool.Failed:
		session.Failed(treeCall)
	case kind == host.AfterTool:
		if overtaken, ok := errors.AsType[*tree.ChangedError](session.After(treeCall)); ok {
			decision.Say = strings.TrimSpace(overtakenWarning(overtaken) + "\n" + decision.Say)
		}
	case endsCalls(kind) && !c.event.Subagent:
		faultlog.Record(string(c.root), "recording the end of a turn", session.EndTurn())
	}
	return decision
}

// endsCalls reports whether no earlier tool call can still be running after an event.
func endsCalls(kind host.EventKind) bool {
	return slices.Contains([]host.EventKind{host.TurnEnding, host.TurnFinished, host.TurnFailed, host.TurnInterrupted,
		host.SessionEnded, host.PromptSubmitted}, kind)
}

// editRefusal holds a peer's id and the model's own path. The peer's name, note and pattern are its
// words, and reach a model only as a tool result. The path comes last, since Grok cuts a refusal at 256 characters.
func editRefusal(err error) string {
	if claimed, ok := errors.AsType[*tree.ClaimedError](err); ok {
		return fmt.Sprintf("%s has claimed this file. Leave it, or ask that peer to release it: %q", peerWords(claimed.Claim.Holder), filepath.Base(claimed.Path))
	}
	changed, _ := errors.AsType[*tree.ChangedError](err)
	return fmt.Sprintf("%s has just changed this file. Read it again and keep those changes, or ask that peer: %q", peerWords(changed.By), filepath.Base(changed.Path))
}

func overtakenWarning(overtaken *tree.ChangedError) string {
	return fmt.Sprintf("%s%s also edited %q while your edit was waiting to run, so one may have overwritten the other. "+
		"Read the file again, and tell that peer.", presence.Automated, peerWords(overtaken.By), overtaken.Path)
}

// peerWords names a peer by its id, which its host or user chose, unless that could be read as a sentence.
func peerWords(peer tree.Identity) string {
	const maxID = 64
	switch {
	case peer.ID == "":
		return "another session"
	case len(peer.ID) <= maxID && host.IsToken(peer.ID):
		return "the session " + peer.ID
	}
	return fmt.Sprintf("the session with pid %d in intercom_list", peer.PID)
}
