package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Patience bounds the wait for any one program.
const Patience = 30 * time.Second

// Program is another maker's program that we work with.
type Program struct {
	// Name is the command that users type, and Path the one that we run.
	Name, Path string
	// Tested is the version that the tests run.
	Tested string
	// Install is the command that installs or updates it.
	Install string
	// Optional means that doctor says nothing if it is not installed.
	Optional bool
}

// Installed reports whether the program can be found.
func (p Program) Installed() bool {
	_, err := exec.LookPath(p.Path)
	return err == nil
}

// Version checks that the program runs, and is no older than the tested one.
func (p Program) Version(ctx context.Context) Finding {
	name := Name(p.Name)
	number, err := VersionOf(ctx, p.Path)
	if err != nil {
		return name.Fail("`"+p.Name+" --version` fails", p.Install)
	}
	switch slices.Compare(versionParts(number), versionParts(p.Tested)) {
	case -1:
		return name.Warn(number+" is older than the tested "+p.Tested, p.Install)
	case 1:
		return name.OK(number + ", newer than the tested " + p.Tested)
	}
	return name.OK(number)
}

// VersionOf is the first version number that a program prints.
func VersionOf(ctx context.Context, program string) (string, error) {
	out, err := output(ctx, "", program, "--version")
	if err != nil {
		return "", err
	}
	for word := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r != '.' && (r < '0' || r > '9') }) {
		if parts := versionParts(word); parts != nil {
			return fmt.Sprintf("%d.%d.%d", parts[0], parts[1], parts[2]), nil
		}
	}
	return "", errors.New("it prints no version")
}

func versionParts(version string) []int {
	parts := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &parts[0], &parts[1], &parts[2]); err != nil {
		return nil
	}
	return parts
}

// Answers decodes the JSON that a program prints when run in dir, whatever its exit status.
func Answers(ctx context.Context, into any, dir, program string, args ...string) bool {
	out, _ := output(ctx, dir, program, args...)
	return json.Unmarshal(out, into) == nil
}

func output(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	return cmd.Output()
}
