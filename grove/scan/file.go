package scan

// Role says what a file is to its project.
type Role string

// The roles of a file.
const (
	RoleDoc    Role = "doc"       // holds headings and sentences
	RoleModule Role = "module"    // holds definitions and, in Rust, inline tests
	RoleTest   Role = "test_file" // holds tests
	RoleMap    Role = "map"       // holds the labelled blocks of an architecture map
)

// The kinds of item that are not definitions. A definition's kind is function (methods too), class, type,
// struct, enum, trait, union, mod, macro, interface or namespace.
const (
	KindHeading  = "heading"
	KindSentence = "sentence"
	KindTest     = "test"
	KindMapBlock = "map_block"
)

// The classes of a sentence. Behaviours and limits are the likeliest to be claims.
const (
	ClassBehaviour = "behaviour"
	ClassLimit     = "limit"
	ClassSetup     = "setup"
	ClassProse     = "prose"
)

// Some of the reasons for a class.
const (
	ReasonHistory   = "change history" // prose that may no longer be true
	ReasonAside     = "about the project, not what it does"
	ReasonUpkeep    = "about licences, people or releases"
	ReasonLink      = "points elsewhere"
	ReasonAuxiliary = "in a folder of samples or tools"
)

// The evidence labels of a map block.
const (
	LabelDocumented = "documented"
	LabelObserved   = "observed-in-code"
	LabelUntested   = "untested"
)

// File is all that was read from one file. It depends on no other file, so it can be cached under its Stamp.
type File struct {
	Path      string // relative to the root, with slashes
	Stamp     string // differs whenever the file, or the way it is read, may have changed
	Unchanged bool   // Stamp matched Options.Known, so the fields below are empty
	Role      Role
	Language  string // go, python, rust, typescript, javascript or markdown
	Items     []Item // in source order
	Words     string // joined by spaces: the distinct words of the code outside any test, or of a document's code blocks
	Options   string // documents only, joined by spaces: each short option that has a long form, then that form
}

// Item is a heading, sentence, definition, test or map block.
type Item struct {
	Kind   string
	Name   string   // the identifier, the test's title, or the text (at most 2,000 characters)
	Line   int      // counted from 1
	Source string   // code: the line on which the name stands, trimmed and clipped
	Parent string   // code: the enclosing definition, receiver or suite; text: the headings above, joined by " > "
	Level  int      // a heading's level; in code, how many definitions enclose this one
	Class  string   // sentences only
	Reason string   // why the sentence has that class
	Labels []string // map blocks only
	Words  string   // joined by spaces: the words of a definition's name or a test's body, or the options and identifiers in a text
	Before string   // sentences only: the sentence, lead-in or term that this one continues
	After  string   // sentences only: the start of the code block or list that this one leads into
	Start  int      // tests only: the first line, which may be a decorator
	End    int      // tests only: the last line
	Digest int      // tests only: the Digest of the code, or 0 if the body is empty
}
