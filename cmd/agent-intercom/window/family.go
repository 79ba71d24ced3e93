package window

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agent-intercom/executor"
	"agent-intercom/internal/host"
)

const (
	// termGrace is how long a process has between SIGTERM and SIGKILL.
	termGrace = 3 * time.Second
	// killPatience is how long a killed process may take to go. One that runs as another user never does.
	killPatience = 5 * time.Second
)

// tagsVariable holds a word for each detached window above a process. It still leads to a process
// whose parents have all gone.
const tagsVariable = "AGENT_INTERCOM_WINDOWS"

// process is a row of the system's process table.
type process struct{ pid, parent, session int }

// family is a process and all that it has started.
type family struct {
	root host.Process
	// tag may be empty. Otherwise every process that has it in tagsVariable belongs too.
	tag string
}

// relation is how a process stands to a family.
type relation int

const (
	unrelated relation = iota
	member
	// A job is made to outlive its session, and ends its own children.
	job
	// The relay, which serves every session, and a job's children are left running.
	spared
)

// search finds a family's processes. It remembers what it has learnt of each, since one whose parent has died no longer leads to the root.
type search struct {
	family
	known map[int]relation
}

// end ends the family, apart from this process, and returns the jobs that it found and left running.
func (f family) end() (jobs, survivors []host.Process) {
	s := search{family: f, known: map[int]relation{}}
	asked := map[int]bool{}
	for start := time.Now(); ; time.Sleep(lookEvery / 5) {
		members, jobs := s.find()
		if len(members) == 0 || time.Since(start) > termGrace+killPatience {
			return jobs, members
		}
		for _, p := range members {
			if time.Since(start) > termGrace {
				_ = syscall.Kill(p.PID, syscall.SIGKILL) // It may have gone.
			} else if !asked[p.PID] {
				_ = syscall.Kill(p.PID, syscall.SIGTERM)
				asked[p.PID] = true
			}
		}
	}
}

func (s *search) find() (members, jobs []host.Process) {
	table := processes()
	for _, p := range table {
		if p.pid == os.Getpid() {
			continue
		}
		switch s.relation(p.pid, table) {
		case member:
			members = append(members, host.FindProcess(p.pid))
		case job:
			jobs = append(jobs, host.FindProcess(p.pid))
		case unrelated, spared:
		}
	}
	return members, jobs
}

func (s *search) relation(pid int, table map[int]process) relation {
	p, running := table[pid]
	if r, known := s.known[pid]; known || !running {
		return r
	}
	s.known[pid] = unrelated // The table is not read at one instant, and so could hold a cycle.
	// A command's background children keep its session when it exits.
	parent, sessionLeader := s.relation(p.parent, table), s.relation(p.session, table)
	switch {
	case parent == job || parent == spared:
		s.known[pid] = spared
	case parent == member || sessionLeader == member || pid == s.root.PID && s.root.Alive() || s.hasTag(pid):
		s.known[pid] = kindOfMember(host.FindProcess(pid).Arguments())
	}
	return s.known[pid]
}

func (f family) hasTag(pid int) bool {
	return f.tag != "" && slices.Contains(strings.Fields(host.Process{PID: pid}.Getenv(tagsVariable)), f.tag)
}

func kindOfMember(arguments []string) relation {
	switch {
	case len(arguments) > 1 && arguments[0] == host.Product && arguments[1] == executor.ProcessCommand:
		return job
	case len(arguments) > 0 && filepath.Base(arguments[0]) == host.Product+"-relay":
		return spared
	}
	return member
}
