package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/doctor"
	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/internal/check"
	"agent-intercom/internal/inert"
)

func init() {
	s := new(shell)
	var live, yes bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find out why mail does not arrive or a job does not start",
		Long: `Check the hosts, the plugin, the state folder and the running sessions, and time
a real send, wake and reply in a scratch state folder. Each failure comes with
its remedy, and makes the exit status 1. It prints no credential, and calls no
model without --live.`,
		Example: "  agent-intercom doctor\n  agent-intercom doctor --live",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s.Screen = show.ScreenOf(os.Stdout)
			if live && !yes && !confirm(cmd.InOrStdin(), cmd.ErrOrStderr(), "Run one tiny job on your Grok account? It makes a few model requests.") {
				return errors.New("nothing was run; answer y, or pass --yes")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			if live {
				s.note("Checking. The job can take a minute or two.")
			}
			report := doctor.Examine(ctx, live)
			if err := s.print(report, func() string { return s.findings(report.Checks) }); err != nil || report.OK {
				return err
			}
			failed := slices.DeleteFunc(report.Checks, func(f check.Finding) bool { return f.Verdict != check.Fail })
			return errors.New(show.Count(len(failed), "check") + " failed")
		},
	}
	cmd.Flags().BoolVar(&s.json, "json", false, "print the findings as JSON")
	cmd.Flags().BoolVar(&live, "live", false, "also run one tiny real job with your Grok account, after asking")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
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
