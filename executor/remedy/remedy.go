// Package remedy says what a caller can do about a job's error or warning. Each interface has its own words for that.
package remedy

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Kind is one thing that a caller can do. Job records store its value.
type Kind string

// The kinds. A comment names the values that a remedy of that kind has.
const (
	ResumeCancelled  Kind = "resume_cancelled"
	Resume           Kind = "resume"
	ResumeOrUndo     Kind = "resume_or_undo"
	Guide            Kind = "guide"
	GuideOrUndo      Kind = "guide_or_undo"
	Undo             Kind = "undo"
	JudgeTests       Kind = "judge_tests"
	RestoreRepo      Kind = "restore_repository"
	ApplyFiles       Kind = "apply_files"
	ResolveMarkers   Kind = "resolve_markers"
	RepeatCorrection Kind = "repeat_correction"
	RaiseTimeout     Kind = "raise_timeout"
	RaiseTurns       Kind = "raise_turns"
	ChooseModel      Kind = "choose_model"
	CorrectVerify    Kind = "correct_verify"
	InstallCommand   Kind = "install_command"
	AllowHosts       Kind = "allow_hosts" // the hosts in quotes, and the command that grants the first
	OpenNetwork      Kind = "open_network"
	Wait             Kind = "wait"          // the job's name
	ReadLog          Kind = "read_log"      // the log's path
	ReadDiff         Kind = "read_diff"     // the job's name, the next file's index and the offset in it
	ReadFiles        Kind = "read_files"    // the job's name and the next file's index
	ResumeParked     Kind = "resume_parked" // the job's name
	ApplyOrUndo      Kind = "apply_or_undo" // the job's name
	SeeEvidence      Kind = "see_evidence"  // the job's name
	AnswerQuestion   Kind = "answer"        // the job's name
)

// Remedy is a kind with its values. The zero value means none.
type Remedy struct {
	Kind   Kind     `json:"kind"`
	Values []string `json:"values,omitempty"`
}

// With makes a remedy of this kind.
func (k Kind) With(values ...string) Remedy { return Remedy{k, values} }

// WithoutUndo is the remedy for a job that has changed nothing.
func (r Remedy) WithoutUndo() Remedy {
	switch r.Kind {
	case ResumeOrUndo:
		return Resume.With()
	case GuideOrUndo:
		return Guide.With()
	default:
		return r
	}
}

// Note is a text that every interface shows as it is, and the remedy that follows it.
type Note struct {
	Text   string `json:"text"`
	Remedy Remedy `json:"remedy,omitzero"`
}

// UnmarshalJSON also reads a plain string, which is how earlier records hold a warning.
func (n *Note) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &n.Text) == nil {
		return nil
	}
	type fields Note
	return json.Unmarshal(data, (*fields)(n))
}

// Words holds an interface's words for each kind, with $1, $2 and so on in place of the values.
// Words that start with a comma or a semicolon continue the sentence before them.
type Words map[Kind]string

// Say gives the text, followed by the remedy in these words.
func (w Words) Say(text string, r Remedy) string {
	var places []string
	for i, value := range r.Values {
		places = append(places, "$"+strconv.Itoa(i+1), value)
	}
	words := strings.NewReplacer(places...).Replace(w[r.Kind])
	if text == "" || words == "" || words[0] == ',' || words[0] == ';' {
		return text + words
	}
	return text + " " + words
}
