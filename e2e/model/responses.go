package model

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"agent-intercom/internal/host/codex"
)

// responsesBody is a request of OpenAI's Responses API, which Codex and a signed-in Grok Build speak.
type responsesBody struct {
	Instructions string
	Input        []struct {
		Type, Role, Name, Arguments, Input string
		Content, Output                    content
		Tools                              []offered // Codex lists them in an item for a model that writes scripts.
	}
	Tools []offered
	Text  struct{ Format *struct{ Type string } }
}

// offered is a tool, or a namespace of tools.
type offered struct {
	Name  string
	Tools []offered
}

// freeform is the input of a tool that takes plain text in place of JSON arguments.
type freeform string

// parseResponses fills in the conversation and the tools from the body of a Responses request.
func parseResponses(r *Request) error {
	var b responsesBody
	if err := json.Unmarshal(r.Body, &b); err != nil {
		return err
	}
	r.wantsJSON = b.Text.Format != nil && b.Text.Format.Type == "json_schema"
	r.Tools = toolNames("", b.Tools)
	if b.Instructions != "" {
		r.Messages = append(r.Messages, Message{Role: System, Text: b.Instructions})
	}
	for _, item := range b.Input {
		switch item.Type {
		case "", "message":
			role := strings.Replace(item.Role, "developer", System, 1)
			r.Messages = append(r.Messages, Message{Role: role, Text: item.Content.text()})
		case "function_call":
			r.addCall(ToolCall{Name: item.Name, Args: json.RawMessage(item.Arguments)})
		case "custom_tool_call":
			r.addCall(ToolCall{Name: item.Name, Args: freeform(item.Input)})
		case "function_call_output", "custom_tool_call_output":
			r.Messages = append(r.Messages, Message{Role: Tool, Text: item.Output.text()})
		case "additional_tools":
			r.Tools = append(r.Tools, toolNames("", item.Tools)...)
		}
	}
	return nil
}

// toolNames names a tool in a namespace as namespace__tool.
func toolNames(prefix string, tools []offered) (names []string) {
	for _, tool := range tools {
		if tool.Tools == nil {
			names = append(names, prefix+tool.Name)
		}
		names = append(names, toolNames(tool.Name+"__", tool.Tools)...)
	}
	return names
}

// addCall joins a call to the reply that it was part of. The Responses API lists each call as an item of its own.
func (r *Request) addCall(call ToolCall) {
	if len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != Assistant {
		r.Messages = append(r.Messages, Message{Role: Assistant})
	}
	reply := &r.Messages[len(r.Messages)-1]
	reply.Calls = append(reply.Calls, call)
}

// streamResponses writes a reply as events of the Responses API. Finish, if set, is why the response is incomplete.
func streamResponses(w io.Writer, r *Request, reply Reply) {
	sequence := 0
	event := func(kind, format string, args ...any) {
		fmt.Fprintf(w, "event: response.%s\ndata: {\"type\":\"response.%[1]s\",\"sequence_number\":%d,%s}\n\n", kind, sequence, fmt.Sprintf(format, args...))
		sequence++
	}
	head := fmt.Sprintf(`"id":"resp_%s","object":"response","created_at":%d,"model":"scripted"`, rand.Text(), r.At.Unix())
	event("created", `"response":{%s,"status":"in_progress","output":[]}`, head)

	var items []string
	finishItem := func(item string) {
		event("output_item.done", `"output_index":%d,"item":%s`, len(items), item)
		items = append(items, item)
	}
	if reply.Text != "" {
		id := "msg_" + rand.Text()
		const message = `{"type":"message","id":%q,"role":"assistant","status":%q,"content":[%s]}`
		event("output_item.added", `"output_index":0,"item":`+message, id, "in_progress", "")
		event("output_text.delta", `"output_index":0,"content_index":0,"item_id":%q,"delta":%s`, id, encode(reply.Text))
		finishItem(fmt.Sprintf(message, id, "completed", fmt.Sprintf(`{"type":"output_text","annotations":[],"text":%s}`, encode(reply.Text))))
	}
	for _, call := range reply.Calls {
		finishItem(call.item(r))
	}

	status, details := "completed", "null"
	if reply.Finish != "" {
		status, details = "incomplete", fmt.Sprintf(`{"reason":%q}`, reply.Finish)
	}
	const usage = `{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d,"input_tokens_details":{"cached_tokens":0},"output_tokens_details":{"reasoning_tokens":0}}`
	event(status, `"response":{%s,"status":%q,"incomplete_details":%s,"output":[%s],"usage":`+usage+`}`,
		head, status, details, strings.Join(items, ","), InputTokens, OutputTokens, InputTokens+OutputTokens)
}

// item is the call as an output item of the Responses API.
func (c ToolCall) item(r *Request) string {
	id := "call_" + rand.Text()
	if text, ok := c.Args.(freeform); ok {
		return fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":%q,"input":%s}`, id, c.Name, encode(text))
	}
	name, args := c.function(r)
	namespace := ""
	if i := strings.LastIndex(name, "__"); i >= 0 && r.Host == codex.Kind {
		namespace, name = fmt.Sprintf(`"namespace":%q,`, name[:i]), name[i+2:]
	}
	return fmt.Sprintf(`{"type":"function_call","call_id":%q,%s"name":%q,"arguments":%s}`, id, namespace, name, encode(args))
}
