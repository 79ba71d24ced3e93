package main

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"agent-intercom/grove"
	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/inert"
)

// asText renders every key of the data on a line of its own, and each record of a list as one entry.
// An export that goes to a file is exact.
func asText(outcome grove.Envelope, toTerminal bool) string {
	if !outcome.OK {
		return inert.Text(fmt.Sprintf("error [%s]: %s\n", outcome.Error.Code, outcome.Error.Message))
	}
	if export, ok := outcome.Data.(grove.Export); ok {
		if toTerminal {
			return inert.Text(export.Markdown)
		}
		return export.Markdown
	}
	var text renderer
	text.fields("", reflect.ValueOf(outcome.Data))
	return inert.Text(text.String())
}

type renderer struct{ strings.Builder }

// fields names a struct's fields as JSON does.
func (r *renderer) fields(indent string, record reflect.Value) {
	for field, value := range record.Fields() {
		name, omit, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-", !field.IsExported(), (omit != "" || field.Anonymous) && value.IsZero():
		case field.Anonymous:
			r.fields(indent, reflect.Indirect(value))
		default:
			r.value(indent, name, reflect.Indirect(value))
		}
	}
}

func (r *renderer) value(indent, name string, value reflect.Value) {
	r.WriteString(indent + name + ":")
	indent += "  "
	switch kind := value.Kind(); {
	case kind == reflect.Invalid, (kind == reflect.Slice || kind == reflect.Map) && value.Len() == 0:
		r.WriteString(" none\n")
	case kind == reflect.Struct:
		r.WriteString("\n")
		r.fields(indent, value)
	case kind == reflect.Map:
		counts := value.Convert(reflect.TypeFor[grove.Counts]()).Interface().(grove.Counts)
		r.WriteString("\n")
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(r, "%s%s: %d\n", indent, key, counts[key])
		}
	case kind == reflect.Slice:
		r.WriteString("\n")
		for i := range value.Len() {
			r.WriteString(indent + "- " + hang(entry(value.Index(i).Interface()), indent+"    ") + "\n")
		}
	case kind == reflect.String && strings.Contains(value.String(), "\n"):
		r.WriteString("\n" + indent + hang(value.String(), indent) + "\n")
	default:
		r.WriteString(strings.TrimRight(fmt.Sprint(" ", value), " ") + "\n")
	}
}

// hang indents all lines but the first.
func hang(text, indent string) string {
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+indent)
}

func entry(record any) string {
	switch r := record.(type) {
	case grove.Finding:
		text := fmt.Sprintf("%d %s %s", r.ID, r.Kind, r.Summary)
		if r.Judgement != nil {
			return text + "\n" + r.Judgement.String()
		}
		if names := r.Evidence.UntestedNames; len(names) > 0 {
			text += "\nin the code and in no test: " + strings.Join(names, ", ")
		}
		return text + nearest("test", r.Evidence.NearestTest) + nearest("symbol", r.Evidence.NearestSymbol)
	case grove.Brief:
		return fmt.Sprintf("%d %s %s", r.ID, r.Kind, r.Summary)
	case grove.Item:
		return fmt.Sprintf("%d %s %s %s (%s)", r.ID, r.Layer, r.Extra.Kind, r.Title, place(r.SourcePath, *cmp.Or(r.SourceLine, new(0))))
	case grove.Project:
		return fmt.Sprintf("%d %s %s", r.ID, r.Name, r.RootPath)
	case grove.WorkItem:
		return workEntry(r)
	case grove.Card:
		return cardEntry(r)
	case grove.Refusal:
		return fmt.Sprintf("%d %s", r.ID, r.Reason)
	case grove.Hit:
		return fmt.Sprintf("%d %s %s (%s)\n%s", r.ID, r.Key, r.Title, *cmp.Or(r.Project, new("workspace")), r.Snippet)
	case scan.Skip:
		return r.Reason + " " + r.Path
	default:
		return fmt.Sprint(record)
	}
}

func workEntry(item grove.WorkItem) string {
	text := fmt.Sprintf("%d %s %s", item.ID, item.Status, item.Title)
	if item.Priority != 0 {
		text += fmt.Sprintf(" (priority %d)", item.Priority)
	}
	if item.HolderGone {
		text += " (its holder " + *item.Holder + " has gone)"
	} else if item.Holder != nil {
		text += " (held by " + *item.Holder + ")"
	}
	if len(item.WaitingFor) > 0 {
		text += fmt.Sprintf(" (waiting for %v)", item.WaitingFor)
	}
	return text
}

func cardEntry(card grove.Card) string {
	lines := []string{fmt.Sprintf("%d %s", card.ID, card.At+card.Module)}
	add := func(name, text string) {
		if text != "" {
			lines = append(lines, name+": "+text)
		}
	}
	add("reopened", card.Reopened)
	add("heading", card.Heading)
	add("before", card.Before)
	add("text", card.Text)
	add("after", card.After)
	for _, test := range card.Tests {
		add("test", strings.Join(append([]string{test.Test}, test.Lines...), "\n  | "))
	}
	add("in_no_test", card.InNoTest)
	add("not_in_code", card.NotInCode)
	add("defines", card.Defines)
	for _, doc := range card.Docs {
		add("docs", doc)
	}
	return strings.Join(lines, "\n")
}

func nearest(what string, near *gaps.Nearest) string {
	if near == nil {
		return ""
	}
	return fmt.Sprintf("\nnearest %s: %s (%s)", what, near.Name, place(near.Path, near.Line))
}

func place(path string, line int) string {
	if line == 0 {
		return path
	}
	return fmt.Sprintf("%s:%d", path, line)
}
