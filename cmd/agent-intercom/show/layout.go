package show

import (
	"os"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"agent-intercom/internal/inert"
)

// Style is a parameter of the terminal's SGR sequence. The eight basic colours follow the user's theme.
type Style string

// The styles.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Reverse Style = "7"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Blue    Style = "34"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Screen is where output goes. The zero value is a pipe.
type Screen struct {
	Width  int
	Colour bool
}

// ScreenOf looks at an output file. It obeys NO_COLOR.
func ScreenOf(file *os.File) Screen {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return Screen{}
	}
	if width == 0 {
		width = 80
	}
	return Screen{Width: width, Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Paint styles text where there is colour.
func (s Screen) Paint(style Style, text string) string {
	if !s.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}

// Table is aligned under its header on a terminal. In a pipe it is the bare rows, separated by tabs.
func (s Screen) Table(header []string, rows [][]string) string {
	var lines []string
	if s.Width == 0 {
		for _, row := range rows {
			lines = append(lines, strings.Join(row, "\t"))
		}
	} else if len(rows) > 0 {
		lines = Align(slices.Concat([][]string{header}, rows), s.Width)
		lines[0] = s.Paint(Dim, lines[0])
	}
	return strings.Join(append(lines, ""), "\n")
}

// Align lays cells out in columns. To fit width it narrows the widest columns, and then cuts the lines.
func Align(rows [][]string, width int) []string {
	const gap, narrowest = 2, 13
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(ansi.StringWidth(cell), width))
		}
	}
	total := -gap
	for _, w := range widths {
		total += w + min(w, 1)*gap
	}
	for ; total > width && slices.Max(widths) > narrowest; total-- {
		widest := 0
		for i, w := range widths {
			if w >= widths[widest] {
				widest = i
			}
		}
		widths[widest]--
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		var cells []string
		for i, cell := range row {
			if widths[i] > 0 {
				cells = append(cells, Fit(cell, widths[i]))
			}
		}
		lines[r] = ansi.Truncate(strings.TrimRight(strings.Join(cells, strings.Repeat(" ", gap)), " "), width, "…")
	}
	return lines
}

// Beside puts text after a label, and its further lines under its first. On a terminal it wraps long lines,
// which the terminal itself would continue at its left edge.
func (s Screen) Beside(label, text string) string {
	margin := ansi.StringWidth(label)
	if s.Width > margin {
		text = ansi.Wrap(strings.ReplaceAll(text, "\t", "    "), s.Width-margin, "")
	}
	return label + strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", margin))
}

// Indent indents every line, so that no text can pose as a heading.
func (s Screen) Indent(text string) string {
	return s.Beside("  ", strings.TrimRight(text, "\n")) + "\n"
}

// Fit cuts or pads text to width cells.
func Fit(text string, width int) string {
	text = ansi.Truncate(text, width, "…")
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// Folder is a path on one line, with ~ for the home folder.
func Folder(path string) string {
	if rest, ok := strings.CutPrefix(path, xdg.Home); ok && (rest == "" || rest[0] == '/') {
		path = "~" + rest
	}
	return inert.Line(path)
}

// Tail keeps the last width cells of text.
func Tail(text string, width int) string {
	if over := ansi.StringWidth(text) - width; over > 0 {
		return ansi.TruncateLeft(text, over+1, "…")
	}
	return text
}
