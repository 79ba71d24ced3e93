package jobs

import (
	"fmt"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
)

func TestAJobsMemoryDoesNotGrowWithOutput(t *testing.T) {
	c := connect(t, newProject(t).WithoutRaceDetector(), "advisor")
	const flood = "yes error: some output | head -c 40000000"
	held, reached, _ := c.hold()
	c.script(model.Shell(flood+" | tee flood.txt"), done, held)
	c.run("run_task", args{"verify_command": flood + "; false", "background": true})
	reached()
	_, peak, _ := strings.Cut(c.Read(fmt.Sprintf("/proc/%d/status", c.onlyJob().PID)), "VmHWM:")
	var kB int
	_, err := fmt.Sscan(peak, &kB)
	if c.Check(err); kB > 30_000 {
		t.Errorf("the job's process took %d kB", kB)
	}
}
