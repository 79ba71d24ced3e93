// Package worker is what the job loop knows of the agent that does a task. Each agent is a package below this one.
package worker

import "errors"

// ErrIdle says that no turn is running. Put the text into the next prompt.
var ErrIdle = errors.New("no turn is running")
