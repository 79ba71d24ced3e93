package jobs

import (
	"fmt"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
)

func TestAJobsMemoryDoesNotGrowWithOutput(t *testing.T) {
	d := seat(t, newProject(t).WithoutRaceDetector(), "advisor")
	const flood = "yes error: some output | head -c 40000000"
	held, reached, _ := d.hold()
	d.script(model.Shell(flood+" | tee flood.txt"), done, held)
	d.run("run_task", args{"verify_command": flood + "; false", "background": true})
	reached()
	_, peak, _ := strings.Cut(d.Read(fmt.Sprintf("/proc/%d/status", d.onlyJob().PID)), "VmHWM:")
	var kB int
	_, err := fmt.Sscan(peak, &kB)
	if d.Check(err); kB > 30_000 {
		t.Errorf("the job's process took %d kB", kB)
	}
}
