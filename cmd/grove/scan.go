package main

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/grove"
	"agent-intercom/grove/scan"
)

// clearLine returns the cursor to the start of an empty line.
const clearLine = "\r\x1b[K"

func (a *app) scan() *cobra.Command {
	var options grove.ScanOptions
	command := a.command("scan [NAME]", "Read a project and update its blueprint and findings", func(c call) (any, error) {
		options.Exclude = slices.DeleteFunc(options.Exclude, func(pattern string) bool { return pattern == "" })
		if term.IsTerminal(int(os.Stderr.Fd())) {
			options.Progress = func(done, total int) { fmt.Fprintf(os.Stderr, "%sscanning: %d of %d files", clearLine, done, total) }
			defer fmt.Fprint(os.Stderr, clearLine)
		}
		// An interrupted scan removes its temporary folder and stores nothing.
		ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM)
		defer stop()
		return c.store.Scan(ctx, c.args[0], options)
	})
	flags := command.Flags()
	options.MaxFiles = flags.Int("max-files", scan.DefaultMaxFiles, "stop after this many files")
	options.MaxSeconds = flags.Float64("max-seconds", scan.DefaultMaxTime.Seconds(), "stop reading after this long")
	flags.StringArrayVar(&options.Exclude, "exclude", nil, "a glob to skip from now on, replacing the stored ones; may be repeated, and '' clears them")
	flags.BoolVar(&options.Fresh, "fresh", false, "read unchanged files too")
	return command
}

func (a *app) blueprint() *cobra.Command {
	var (
		filter grove.BlueprintFilter
		paging grove.Paging
	)
	command := a.command("blueprint [NAME]", "List what the docs declare, the code contains and the tests name",
		func(c call) (any, error) { return c.store.Blueprint(c, c.args[0], filter, paging) })
	command.Flags().StringVar(&filter.Layer, "layer", "", "declared, actual or tests")
	command.Flags().StringVar(&filter.Query, "query", "", "part of a title, body or path, in any case")
	command.Flags().StringVar(&filter.SourcePath, "source-path", "", "only this file or folder, absolute or from the project's root")
	command.Flags().BoolVar(&filter.Summary, "summary", false, "only count the items of each layer")
	return pagingFlags(command, &paging)
}

func (a *app) gaps() *cobra.Command {
	var (
		filter grove.GapFilter
		paging grove.Paging
	)
	command := a.command("gaps [NAME]", "List the confirmed gaps, and then the unchecked findings", func(c call) (any, error) { return c.store.Gaps(c, c.args[0], filter, paging) })
	command.Flags().StringVar(&filter.Kind, "kind", "", "declared_untested, declared_unseen, actual_undocumented or map_untested")
	command.Flags().StringVar(&filter.Verdict, "verdict", "", "only those with this verdict, such as unchecked, untested or tested")
	command.Flags().StringVar(&filter.Query, "query", "", "part of a summary, in any case")
	return pagingFlags(command, &paging)
}

func (a *app) ingestMap() *cobra.Command {
	var author string
	return authorFlag(a.command("ingest-map [NAME] PATH", "Store a Markdown map, and seed items and findings from its labels",
		func(c call) (any, error) { return c.store.IngestMap(c, c.args[0], c.args[1], caller(author).Name) }), &author)
}
