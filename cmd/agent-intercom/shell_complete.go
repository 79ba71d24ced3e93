package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/intercom"
)

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

// fromStore completes from the state folder. Where that fails there is nothing to offer.
func fromStore(list func(store *intercom.Store, scope string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		store, scope, err := openScope(cmd.Context())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer store.Close()
		return slices.DeleteFunc(list(store, scope), func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func peerNames(wanted func(intercom.Peer) bool) cobra.CompletionFunc {
	return fromStore(func(store *intercom.Store, scope string) (names []string) {
		peers, _ := store.Peers(scope, true)
		for _, peer := range peers {
			if wanted(peer) {
				names = append(names, cobra.CompletionWithDesc(completable(peer), peer.Label()+" in "+show.Folder(peer.Cwd)))
			}
		}
		return names
	})
}

// completable is a peer's name or, if a shell's completion script would split or expand that, its id.
func completable(peer intercom.Peer) string {
	for _, word := range []string{peer.Name, peer.ID} {
		if !strings.ContainsAny(word, " \"'`$\\;&|<>(){}[]*?!#~:=") {
			return word
		}
	}
	return ""
}

// anyPeer leaves out the jobs that have stopped, which read no mail and grow in number.
func anyPeer() cobra.CompletionFunc {
	return peerNames(func(p intercom.Peer) bool { return p.Online || p.Role != intercom.Job })
}

func teamNames(prefix string) cobra.CompletionFunc {
	return fromStore(func(store *intercom.Store, _ string) []string {
		names, _ := store.TeamNames()
		for i := range names {
			names[i] = prefix + names[i]
		}
		return names
	})
}

// jobNames completes a job's name, newest first.
func jobNames(cmd *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	store := executor.Open()
	defer store.Close()
	jobs, _ := store.List(cmd.Context()) // Where that fails there is nothing to offer.
	for _, job := range jobs {
		if strings.HasPrefix(job.Name(), typed) {
			names = append(names, cobra.CompletionWithDesc(job.Name(), jobState(job)+": "+show.Gist(job.Prompt)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// byPosition completes the first argument in one way, and the others in another.
func byPosition(first, rest cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return first(cmd, args, typed)
		}
		return rest(cmd, args, typed)
	}
}

func recipients(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if strings.HasPrefix(typed, "@") {
		return teamNames("@")(cmd, args, typed)
	}
	return anyPeer()(cmd, args, typed)
}
