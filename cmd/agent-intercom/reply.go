package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
)

func init() {
	var reply tools.ReplyArgs
	cmd := shellCommand(&cobra.Command{
		Use:   "reply [ID] TEXT",
		Short: "Answer a question or a message, or end a task",
		Long: `Answer the message with this ID, as inbox shows it. Without one: the only open question or,
with --status, the only open task. A TEXT of - is read from standard input.`,
		Example: `  agent-intercom reply 'Use the staging database'
  agent-intercom reply mjv1k3x0-4f 'Yes'
  agent-intercom reply --status completed --to worker 'The key is in place'`,
		Args: takes(1, 2),
	}, func(ctx context.Context, s *shell, args []string) (err error) {
		if len(args) == 2 {
			if reply.ContextID = args[0]; reply.ContextID == "" {
				return usageError(s.cmd, "the ID is empty")
			}
		} else if _, _, err := s.Session.Message(args[0]); err == nil {
			return usageError(s.cmd, "that is a message's ID; give the TEXT after it")
		} else if _, notOne := errors.AsType[*intercom.Refusal](err); !notOne {
			return err
		}
		if reply.Message, err = messageText(args[len(args)-1:]); err != nil {
			return err
		}
		sent, err := s.Reply(ctx, reply)
		if err != nil {
			return err
		}
		return s.printSent(sent)
	})
	cmd.Flags().StringVar((*string)(&reply.Status), "status", "", "end a task with this `status`: completed or failed")
	cmd.Flags().StringVar(&reply.To, "to", "", "choose by the `peer` that asked")
	cmd.Flags().StringVar(&reply.Which, "which", "", "choose `one` of a peer's questions: oldest or latest")
	cmd.Flags().StringVar(&reply.Team, "team", "", "choose by `team`")
	completeFlag(cmd, "status", oneOf("completed", "failed"))
	completeFlag(cmd, "to", anyPeer())
	completeFlag(cmd, "which", oneOf("oldest", "latest"))
	completeFlag(cmd, "team", teamNames(""))
	root.AddCommand(cmd)
}
