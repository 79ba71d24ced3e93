package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/executor/sandbox"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
)

type grantOptions struct {
	cwd          string
	revoke, json bool
}

func init() {
	var o grantOptions
	cmd := &cobra.Command{
		Use:   "grant [list | [revoke] read|write|env|host VALUE]",
		Short: "Lift one limit of the sandbox for this project, or list or revoke grants",
		Long: `Lift one limit of the sandbox for this project, from its next job on.

  read PATH    show a hidden file or folder
  write PATH   allow writes to a folder, file or device, or connections to a
               socket; a missing path is made, as a file if it has an extension
  env NAME     pass one of your variables, or all that match, as in 'APP_*'
  host HOST    open a domain, *.domain or localhost:PORT

Without arguments it lists the project's grants. An agent's session may list
and revoke them, but cannot add one.`,
		Example: `  agent-intercom grant read .env
  agent-intercom grant host localhost:5432
  agent-intercom grant revoke read .env`,
		ValidArgs: []string{"read", "write", "env", "host", "list", "revoke"},
		RunE:      o.run,
	}
	cmd.Flags().StringVar(&o.cwd, "cwd", ".", "the project's `folder`")
	cmd.Flags().BoolVar(&o.revoke, "revoke", false, "take the grant back")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the project's grants as JSON")
	root.AddCommand(cmd)
}

func (o *grantOptions) run(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && args[0] == "revoke" {
		o.revoke, args = true, args[1:]
	}
	if !o.revoke && (len(args) == 0 || len(args) == 1 && args[0] == "list") {
		return o.list(cmd)
	}
	if len(args) != 2 || new(sandbox.Grants).Of(sandbox.GrantKind(args[0])) == nil {
		return usageError(cmd, "give read, write, env or host, and then one value")
	}
	change, done := sandbox.Grant, "Granted"
	if o.revoke {
		change, done = sandbox.Revoke, "Revoked"
	}
	if !o.revoke && inAgentSession() {
		return errors.New("only the user can lift a limit of the sandbox, and this command runs in an agent's session: have the user run it in a terminal of their own")
	}
	value, err := change(cmd.Context(), o.cwd, sandbox.GrantKind(args[0]), args[1])
	if err != nil {
		return err
	}
	if o.json {
		return o.list(cmd)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s %s, from this project's next job on.\n", done, args[0], inert.Text(value))
	return err
}

// inAgentSession reports whether a live session of a host has started this command, however indirectly.
func inAgentSession() bool {
	sessions := presence.Root(host.StateDir())
	if _, found := sessions.InEnvironment(); found {
		return true
	}
	// Ancestry alone would also refuse a person's script that has started a server of its own.
	return slices.ContainsFunc(sessions.SessionsAbove(os.Getppid()), presence.Owner.RunsThisCommand)
}

func (o *grantOptions) list(cmd *cobra.Command) error {
	grants, err := sandbox.ProjectGrants(o.cwd)
	if err != nil {
		return err
	}
	if o.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(grants)
	}
	var lines strings.Builder
	for _, kind := range sandbox.GrantKinds() {
		for _, value := range *grants.Of(kind) {
			fmt.Fprintf(&lines, "%-5s %s\n", kind, value)
		}
	}
	if lines.Len() == 0 {
		fmt.Fprintf(&lines, "%s has no grants.\n", grants.Project)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), inert.Text(lines.String()))
	return err
}
