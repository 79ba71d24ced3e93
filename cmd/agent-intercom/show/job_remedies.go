package show

import "agent-intercom/executor/tools/words"

// JobRemedies words the remedies of a job's result for somebody who types commands.
var JobRemedies = words.Shell
