package model

import (
	"slices"
	"strings"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/grok"
)

// MailReader is a model of one session that answers asks and ends tasks in the fewest requests that its instructions allow.
// It knows only what it has been shown: it searches for a tool that was neither offered nor spelled out,
// and answers with its closing text only if it was told that this works.
func MailReader(answer string) Script {
	var afterSearch Reply
	var mayClose bool
	use := func(r *Request, tool string, args Args) Reply {
		afterSearch = Intercom(tool, args)
		name, _ := afterSearch.Calls[0].function(r)
		switch {
		case r.Host == claude.Kind && !r.Offers(name) && !r.searchedFor(tool):
			return Call("ToolSearch", Args{"query": "select:" + name, "max_results": 1})
		case r.Host == grok.Kind && !strings.Contains(r.Text(), host.Product+"__"+tool+" and tool_input") && !r.searchedFor(tool):
			return Call("search_tool", Args{"query": host.Product + " " + tool, "limit": 1})
		}
		return afterSearch
	}
	return func(r *Request) Reply {
		switch called := r.Called(); {
		case called == "ToolSearch" || called == "search_tool":
			return afterSearch
		case r.Has("unread. Call "):
			mayClose = r.Has("your closing text")
			return use(r, "intercom_pending", Args{"mark_read": true})
		case called != "intercom_pending":
			return Say("Done.")
		case strings.Contains(r.Result(), `"kind":"task"`):
			return use(r, "intercom_reply", Args{"status": "completed", "message": answer})
		case mayClose:
			return Say(answer)
		}
		return use(r, "intercom_reply", Args{"message": answer})
	}
}

func (r *Request) searchedFor(tool string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool {
		return slices.ContainsFunc(m.Calls, func(c ToolCall) bool {
			return (c.Name == "ToolSearch" || c.Name == "search_tool") && strings.Contains(encode(c.Args), tool)
		})
	})
}
