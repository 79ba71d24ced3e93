package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/doctor"
	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/internal/check"
	"agent-intercom/internal/inert"
)

func init() {
	s := new(shell)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find out why mail does not arrive or a job does not start",
		Long: `Check the hosts, the plugin, the state folder and the running sessions, and time
a real send, wake and reply in a scratch state folder. Each failure comes with
its remedy, and makes the exit status 1. It calls no model and prints no
credential.`,
		Example: "  agent-intercom doctor\n  agent-intercom doctor --json",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s.Screen = show.ScreenOf(os.Stdout)
			report := doctor.Examine(cmd.Context())
			if err := s.print(report, func() string { return s.findings(report.Checks) }); err != nil || report.OK {
				return err
			}
			failed := slices.DeleteFunc(report.Checks, func(f check.Finding) bool { return f.Verdict != check.Fail })
			return errors.New(show.Count(len(failed), "check") + " failed")
		},
	}
	cmd.Flags().BoolVar(&s.json, "json", false, "print the findings as JSON")
	root.AddCommand(cmd)
}

func (s *shell) findings(findings []check.Finding) string {
	styles := map[check.Verdict]show.Style{check.OK: show.Green, check.Warn: show.Yellow, check.Fail: show.Red}
	var text strings.Builder
	for _, f := range findings {
		label := s.Paint(styles[f.Verdict], show.Fit(string(f.Verdict), 6)) + show.Fit(f.Check, 16)
		fmt.Fprintln(&text, s.Beside(label, inert.Line(f.Detail)))
		if f.Fix != "" { // Not wrapped, so that it can be copied.
			fmt.Fprintf(&text, "%22s%s\n", "", s.Paint(show.Bold, "fix: "+inert.Text(f.Fix)))
		}
	}
	return text.String()
}
