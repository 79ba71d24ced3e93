package model

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// body is what the requests of chat completions and of messages hold between them.
type body struct {
	System   content
	Messages []struct {
		Role      string
		Content   content
		ToolCalls []struct {
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
	Tools []struct {
		Name     string
		Function struct{ Name string }
	}
}

// content is a list of blocks, or a string that stands for one block of text.
type content []block

type block struct {
	Type, Text, Name string
	Input            json.RawMessage
	Content          content
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if strings.HasSuffix(b.Type, "text") { // The Responses API has input_text and output_text.
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// parseMessages fills in the conversation and the tools from the body of a chat completions or messages request.
func parseMessages(r *Request) error {
	var b body
	if err := json.Unmarshal(r.Body, &b); err != nil {
		return err
	}
	for _, tool := range b.Tools {
		r.Tools = append(r.Tools, cmp.Or(tool.Name, tool.Function.Name))
	}
	if len(b.System) > 0 {
		r.Messages = append(r.Messages, Message{Role: System, Text: b.System.text()})
	}
	for _, m := range b.Messages {
		message := Message{Role: m.Role, Text: m.Content.text()}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, ToolCall{Name: call.Function.Name, Args: json.RawMessage(call.Function.Arguments)})
		}
		for _, part := range m.Content {
			switch part.Type {
			case "tool_use":
				message.Calls = append(message.Calls, ToolCall{Name: part.Name, Args: part.Input})
			case "tool_result":
				r.Messages = append(r.Messages, Message{Role: Tool, Text: part.Content.text()})
			}
		}
		if message.Text != "" || message.Role != User {
			r.Messages = append(r.Messages, message)
		}
	}
	return nil
}

// Every reply reports this usage.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// streamChat writes a reply as OpenAI chat completion chunks.
func streamChat(w io.Writer, r *Request, reply Reply) {
	id := rand.Text()
	chunk := func(format string, args ...any) {
		fmt.Fprintf(w, `data: {"id":%q,"object":"chat.completion.chunk","created":%d,"model":"scripted",%s}`+"\n\n",
			id, r.At.Unix(), fmt.Sprintf(format, args...))
	}
	chunk(`"choices":[{"index":0,"delta":{"role":"assistant","content":%s}}]`, encode(reply.Text))
	finish := "stop"
	for i, call := range reply.Calls {
		name, args := call.function(r)
		chunk(`"choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"id":"call_%s","type":"function","function":{"name":%q,"arguments":%s}}]}}]`,
			i, rand.Text(), name, encode(args))
		finish = "tool_calls"
	}
	chunk(`"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`,
		cmp.Or(reply.Finish, finish), InputTokens, OutputTokens, InputTokens+OutputTokens)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// streamMessages writes a reply as Anthropic message events.
func streamMessages(w io.Writer, r *Request, reply Reply) {
	event := func(kind, format string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(format, args...))
	}
	index := 0
	part := func(start, delta string) {
		event("content_block_start", `,"index":%d,"content_block":%s`, index, start)
		event("content_block_delta", `,"index":%d,"delta":%s`, index, delta)
		event("content_block_stop", `,"index":%d`, index)
		index++
	}
	event("message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":%d,"output_tokens":0}}`,
		rand.Text(), InputTokens)
	if reply.Text != "" {
		part(`{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%s}`, encode(reply.Text)))
	}
	finish := "end_turn"
	for _, call := range reply.Calls {
		name, args := call.function(r)
		part(fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, rand.Text(), name),
			fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, encode(args)))
		finish = "tool_use"
	}
	event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, cmp.Or(reply.Finish, finish), OutputTokens)
	event("message_stop", "")
}
