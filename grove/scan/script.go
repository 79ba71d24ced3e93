package scan

// frame is what is known inside one pair of brackets of TypeScript or JavaScript.
type frame struct {
	end       int // the closing bracket
	class     bool
	object    bool // an object literal
	declaring bool // in a const, let or var statement
	ternaries int  // question marks that await their colon
}

// scriptParser finds definitions by the tokens around a name, and by what kind of brackets it stands in.
type scriptParser struct {
	*source
	frames     []frame
	classBody  int // the brace that opens the class last seen
	boundValue int // the last function or class that an assignment or a property has named, so that it is not recorded twice
	elseColon  int // the colon of the ternary last seen
}

func (s *source) parseScript() {
	if s.testFile {
		s.scriptTests()
		return
	}
	p := scriptParser{source: s, frames: []frame{{end: len(s.tokens)}}, classBody: -1, boundValue: -1, elseColon: -1}
	for i := 0; i < len(s.tokens); i++ {
		for p.frames[len(p.frames)-1].end <= i {
			p.frames = p.frames[:len(p.frames)-1]
		}
		in := &p.frames[len(p.frames)-1]
		switch kind := s.kind(i); kind {
		case '(', '[', '{':
			p.frames = append(p.frames, frame{end: s.skip(i) - 1, class: i == p.classBody, object: kind == '{' && p.opensObject(i, in)})
		case ';':
			in.declaring, in.ternaries = false, 0
		case '?':
			// Optional members, optional chains and ?? have question marks too.
			if !among(string(s.kind(i+1)), ": . ? , ) ;") && s.kind(i-1) != '?' {
				in.ternaries++
			}
		case ':':
			if in.ternaries > 0 {
				in.ternaries, p.elseColon = in.ternaries-1, i
			}
		case tokenName, tokenString:
			i = p.name(i, in)
		}
	}
}

// opensObject tells an object literal from a block, a type and a pattern.
func (p *scriptParser) opensObject(brace int, in *frame) bool {
	switch before := p.kind(brace - 1); before {
	case '=', '(', '[', '?', '.':
		return true
	case ',':
		return p.kind(p.skip(brace)) != '>'
	case ':':
		return in.object && p.kind(brace-2) != ')' || p.elseColon == brace-1
	case '|', '&':
		return p.kind(brace-2) == before
	}
	return p.isAny(brace-1, "return default yield")
}

// name looks at what the name or string at i may define, and returns the last token that it dealt with.
func (p *scriptParser) name(i int, in *frame) int {
	switch {
	case p.kind(i-1) == '.':
		if p.kind(i+1) == '=' {
			p.bind(i, i+2)
		}
	case in.class && p.startsClassMember(i), in.object && p.startsProperty(i):
		p.member(i, in)
	case in.declaring && p.kind(i-1) == ',':
		p.bind(i, p.initialiser(i+1))
	default:
		return p.keyword(i, in)
	}
	return i
}

func (p *scriptParser) keyword(i int, in *frame) int {
	name := i + 1
	isNamed := p.kind(name) == tokenName && !p.startsLine(name)
	switch string(p.text(i)) {
	case "function":
		if p.kind(name) == '*' {
			name++
		}
		if p.kind(name) == tokenName && i != p.boundValue && p.kind(p.skipAngles(name+1)) == '(' {
			p.define("function", name, p.bodyEnd(name))
			return name
		}
	case "class":
		if p.kind(name) == tokenName || p.kind(name) == '{' || p.kind(name) == '<' {
			p.classBody = p.body(i)
			if isNamed && i != p.boundValue && !p.isAny(name, "extends implements") {
				p.define("class", name, p.skip(p.classBody))
			}
		}
	case "const", "let", "var":
		in.declaring = true
		if p.kind(name) == tokenName {
			p.bind(name, p.initialiser(name+1))
		}
	case "interface", "enum":
		if body := p.body(i); isNamed && p.kind(body) == '{' && !p.isAny(name, "as in of instanceof") {
			p.define(p.title(i), name, body)
			return p.skip(body) - 1
		}
	case "type":
		if equals := p.skipAngles(name + 1); isNamed && p.kind(equals) == '=' && !p.is(i-1, "import") {
			p.define("type", name, equals)
			return p.typeEnd(equals+1) - 1
		}
	case "namespace", "module":
		body := name + 1
		for p.kind(body) == '.' {
			body += 2
		}
		if (isNamed || p.kind(name) == tokenString) && p.kind(body) == '{' {
			p.define("namespace", name, p.skip(body))
		}
	}
	return i
}

func (p *scriptParser) endsValue(i int) bool {
	switch p.kind(i) {
	case tokenName:
		return p.kind(i-1) == '.' || !p.isAny(i, "new await typeof keyof extends as satisfies function in instanceof")
	case tokenString, tokenLiteral, ')', ']', '}', '>':
		return true
	}
	return false
}

func (p *scriptParser) startsClassMember(i int) bool {
	if p.kind(i-1) == '*' && (p.startsLine(i-1) || p.kind(i-2) != tokenLiteral) {
		i--
	}
	if p.is(i-1, "async") && p.kind(i-2) == '=' {
		return false
	}
	return p.kind(i-1) == '{' || p.kind(i-1) == ';' || p.endsValue(i-1)
}

func (p *scriptParser) startsProperty(i int) bool {
	if p.kind(i-1) == '*' {
		i--
	}
	if p.isAny(i-1, "async get set") {
		i--
	}
	return p.kind(i-1) == '{' || p.kind(i-1) == ','
}

func (p *scriptParser) member(name int, in *frame) {
	next := name + 1
	if p.kind(next) == '?' || p.kind(next) == '!' {
		next++
	}
	switch params := p.skipAngles(next); {
	case p.kind(params) == '(':
		if after := p.kind(p.skip(params)); in.class || after == '{' || after == ':' {
			p.define("function", name, p.bodyEnd(name))
		}
	case in.class:
		p.bind(name, p.initialiser(next))
	case p.kind(next) == ':':
		p.bind(name, next+1)
	}
}

// initialiser returns where the value starts in ": type = value" or "= value", or -1.
func (p *scriptParser) initialiser(i int) int {
	if p.kind(i) == ':' {
		i = p.typeEnd(i + 1)
	}
	if p.kind(i) != '=' {
		return -1
	}
	return i + 1
}

// typeEnd returns the token after the type that begins at start.
func (p *scriptParser) typeEnd(start int) int {
	i := start
	for range maxLookahead {
		switch kind := p.kind(i); kind {
		case '=', ';', ',', ')', ']', '}', tokenEnd:
			return i
		case '<':
			i = max(p.skipAngles(i), i+1)
		default:
			continuesType := among(string(kind), "| & ? : .") || kind == tokenArrow || p.is(i, "extends")
			if i > start && p.startsLine(i) && p.endsValue(i-1) && !continuesType {
				return i
			}
			i = p.skip(i)
		}
	}
	return i
}

// bind records name if the value given to it is a function or a class.
func (p *scriptParser) bind(name, value int) {
	// In "name: Some.Type = value", Type looks like a second name for a value that has one already.
	if value < 0 || value == p.boundValue || value+1 == p.boundValue {
		return
	}
	if p.is(value, "async") && p.kind(value+1) != tokenArrow {
		value++
	}
	params := p.skipAngles(value)
	switch after := p.kind(p.skip(params)); {
	case p.is(value, "class"):
		p.boundValue = value
		p.define("class", name, p.skip(p.body(value)))
	case p.is(value, "function"):
		end := p.bodyEnd(value)
		isCalledAtOnce := p.kind(end) == '.' || p.kind(end) == '(' && !p.startsLine(end)
		if !isCalledAtOnce {
			p.boundValue = value
			p.define("function", name, end)
		}
	case after == tokenArrow, after == ':' && p.kind(params) == '(':
		p.boundValue = value
		p.define("function", name, p.bodyEnd(params))
	}
}

// body returns the brace that opens the body of what starts at token i, or else where that ends.
func (s *source) body(i int) int {
	for range maxLookahead {
		i = s.skipAngles(s.skip(i))
		switch s.kind(i) {
		case '{':
			if !among(string(s.kind(i-1)), ": | &") { // After one of these, a brace opens a type.
				return i
			}
		case ';', ')', ']', '}', '=', tokenEnd:
			return i
		case tokenName:
			if s.kind(i-1) == tokenArrow || s.startsLine(i) && s.kind(i-1) != ',' && !s.isAny(i, "extends implements") && !s.isAny(i-1, "extends implements") {
				return i
			}
		}
	}
	return i
}

func (s *source) bodyEnd(i int) int {
	i = s.body(i)
	if s.kind(i) == '{' {
		return s.skip(i)
	}
	return i
}

// scriptTests records calls like it("title", …) and test.each(rows)("title", …), under their suites.
// A test that is skipped proves nothing, so it is left out.
func (s *source) scriptTests() {
	for i := 0; i < len(s.tokens); i++ {
		if !s.isAny(i, "it test specify describe suite context xdescribe") || s.kind(i-1) == '.' && !s.isAny(i-2, "t Deno QUnit") {
			continue
		}
		isSuite, skipped, call := !s.isAny(i, "it test specify"), s.is(i, "xdescribe"), i+1
		for ; s.kind(call) == '.'; call += 2 {
			isSuite = isSuite || s.is(call+1, "describe")
			skipped = skipped || s.isAny(call+1, "skip todo fixme")
		}
		if s.isAny(call-1, "each for skipIf runIf") {
			call = s.skip(s.skipAngles(call))
		}
		title := call + 1
		if s.kind(call) != '(' || s.kind(title) != tokenString || s.kind(title+1) != ',' && s.kind(title+1) != '+' {
			continue
		}
		switch end := s.skip(call); {
		case skipped:
			i = end - 1
		case isSuite:
			s.enter("suite", clip(joinHeadings([]string{s.enclosing(title).name, s.title(title)}), maxLine), title, end)
			i = title
		default:
			s.test(title, i, end)
			i = title
		}
	}
}
