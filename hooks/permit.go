package hooks

import (
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

const readMailTool = "intercom_pending"

// permit decides on a tool call that is about to run.
func (c *call) permit() host.Decision {
	tool := c.event.Tool
	switch {
	case tool.Ours == readMailTool && c.event.Subagent:
		return refuse("this mail is your parent session's, so leave intercom_pending to it.")
	case strings.HasPrefix(tool.Ours, "intercom_"): // A woken session would stall on the dialog.
		return host.Decision{Approve: true}
	case c.barredOutOfSight():
		return refuse("nobody can see this session, so a woken turn may only use the intercom and read inside the project. " +
			"Reply that more needs a prompt typed here by a person.")
	case tool.Ours == "task_status": // It only reads, and the mail about a job's end points to it.
		return host.Decision{Approve: true}
	}
	return host.Decision{}
}

func refuse(reason string) host.Decision { return host.Decision{Refuse: presence.Automated + reason} }

// barredOutOfSight reports whether the call could open a dialog in a turn that we started and that nobody sees.
func (c *call) barredOutOfSight() bool {
	neverTyped := c.turn.Hooked && c.turn.TypedAt == 0
	if !neverTyped && !c.turn.Woken {
		return false
	}
	return c.owner.Box != "" && !c.owner.Headless && !c.host.Seen(c.owner.Native, c.turn) && !onlyReadsInside(c.owner.Cwd, c.event.Tool)
}

func onlyReadsInside(dir string, tool host.Tool) bool {
	project := fspath.Resolve(dir)
	outside := func(path string) bool {
		target, err := filepath.EvalSymlinks(path)
		return err != nil || !fspath.Within(target, project)
	}
	return tool.ReadOnly && !slices.ContainsFunc(slices.Concat(tool.Reads, tool.Searches), outside)
}
