package grok

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// sweeper ends processes that are out of reach of a signal to a group, as all of Grok's commands are.
// It is a shell that waits for its input to close, as it also does when this program is killed,
// and then kills every process that has a certain variable in its environment.
type sweeper struct {
	cmd   *exec.Cmd
	input io.Closer
}

const sweepScript = `
marked() {
	if [ -r /proc/self/environ ]; then
		grep -lszxF "$1=$2" /proc/[0-9]*/environ | cut -d/ -f3
	else
		ps axeww -o pid= -o command= | awk -v name="$1" -v id="$2" 'index($0, name "=" id) { print $1 }'
	fi
}
read -r _
for _ in 1 2 3 4 5 6 7 8 9; do
	pids=$(marked "$@")
	[ -n "$pids" ] || exit 0
	kill -9 $pids
done`

func startSweeper(variable, value string) (*sweeper, error) {
	cmd := exec.Command("/bin/sh", "-c", sweepScript, "sweeper", variable, value)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	return &sweeper{cmd, input}, nil
}

func (s *sweeper) sweep() error {
	if s == nil {
		return nil
	}
	return errors.Join(s.input.Close(), s.cmd.Wait())
}
