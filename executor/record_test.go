package executor

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestAReleasedRecordIsReadAndThenReplaced(t *testing.T) {
	s := newStore(t)
	job := pastJob(t, s, 0, false, Task{}, nil)
	must(t, os.Remove(s.path(job.ID, taskFile)))
	const released = `{"Request":{"Mode":"execute","SessionID":"s","VerifyCommand":"make","FixAttempts":0,"Network":true,"MCPOnly":true},"Evidence":"e","Begun":true,"TestsFixed":["a"],"Warnings":["Use undo_task."]}`
	must(t, os.WriteFile(s.path(job.ID, taskFileV1), []byte(released), 0o600))
	for range 2 {
		task, err := s.loadTask(job.ID)
		must(t, err)
		if r := task.Request; r.SessionID != "s" || r.VerifyCommand != "make" || r.MaxFixes() != 0 || !r.NetworkOpen() || !r.MCPOnly || !task.Begun || len(task.TestsFixed) != 1 {
			t.Errorf("got %+v", task)
		}
		if got := warnings(job, task, nil, nil); len(got) != 1 || got[0] != "Use undo_task." {
			t.Errorf("the warnings are %q", got)
		}
		must(t, s.saveTask(job.ID, task))
	}
	if exists(s.path(job.ID, taskFileV1)) {
		t.Error("a program of version 1 could still read the job, and save it without its new fields")
	}
}

func TestRecordsOfAnotherVersionAreNotMisread(t *testing.T) {
	s := newStore(t)
	job := pastJob(t, s, 0, false, Task{}, nil)
	for _, args := range [][]string{{job.ID, "0"}, {job.ID, "0", "3"}} {
		if _, err := s.Attach(args); err == nil || !strings.Contains(err.Error(), "restart the session") {
			t.Errorf("a job from a server that passes %q: %v", args[1:], err)
		}
	}
	must(t, os.WriteFile(s.path(job.ID)+".json", []byte(`{"version": 3, "state": {"of": "another type"}}`), 0o600))
	_, err := s.Job(t.Context(), job.ID)
	if _, newer := errors.AsType[*NewerRecordError](err); !newer {
		t.Errorf("got %v", err)
	}
}
