package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/internal/host"
	"agent-intercom/internal/program"
)

// linkFlags describe a team's cluster.
type linkFlags struct {
	nats.Link
	prepare, takeOver bool
}

func init() {
	s, cluster := new(shell), new(linkFlags)
	cmd := &cobra.Command{
		Use:   "link [INVITE]",
		Short: "Link this machine to a hub or a NATS cluster, or show its link",
		Long: `Link this machine, so that its peers and those of other machines can write to each
other as name@machine. INVITE comes from ` + "`hub invite`" + `, and - reads it from standard
input. For a team's NATS cluster, give --server and --name instead.
Without arguments, show how the link stands.`,
		Example: `  agent-intercom link -
  agent-intercom link --name laptop --server tls://nats.example.com:4222 --creds team.creds
  agent-intercom link`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			forCluster := len(cluster.Servers) > 0 || cluster.prepare || cluster.takeOver || cluster.Machine != ""
			for _, path := range cluster.files() {
				forCluster = forCluster || *path != ""
			}
			switch {
			case len(args) == 1 && forCluster:
				return usageError(cmd, "an invite holds all that is needed; the flags are for a cluster")
			case len(args) == 1:
				return s.linkToHub(cmd.Context(), args[0])
			case !forCluster:
				return s.showLink(cmd.Context())
			case len(cluster.Servers) == 0 || cluster.Machine == "":
				return usageError(cmd, "a link to a cluster needs both --server and --name")
			}
			return s.linkToCluster(cmd.Context(), cluster)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&s.json, "json", false, "print the link's state as JSON")
	flags.StringVar(&cluster.Machine, "name", "", "this machine's `name` on a cluster")
	// A StringSlice would quote the password in its error for a value that is not CSV.
	flags.StringArrayVar(&cluster.Servers, "server", nil, "the cluster's `URLs`, with user:password@ or token@ if it uses those")
	flags.StringVar(&cluster.Creds, "creds", "", "a NATS credentials `file`")
	flags.StringVar(&cluster.NKey, "nkey", "", "a `file` with an NKey seed")
	flags.StringVar(&cluster.TLSCA, "tlsca", "", "a `file` with the authority of the cluster's certificates")
	flags.StringVar(&cluster.TLSCert, "tlscert", "", "a `file` with this machine's certificate")
	flags.StringVar(&cluster.TLSKey, "tlskey", "", "a `file` with that certificate's key")
	flags.BoolVar(&cluster.takeOver, "take-over", false, "take the name from a machine that has gone without unlinking")
	flags.BoolVar(&cluster.prepare, "prepare", false, "as a cluster's administrator, only make the machine's streams and print its permissions")
	cmd.MarkFlagsRequiredTogether("tlscert", "tlskey")
	cmd.MarkFlagsMutuallyExclusive("creds", "nkey")
	root.AddCommand(cmd, unlinkCommand(), &cobra.Command{
		Use:    string(nats.Serve) + " STATE_FOLDER",
		Hidden: true,
		Args:   takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := program.Become(cmd.Context(), nats.RelayProgram, string(nats.Serve), args[0])
			nats.In(args[0]).RecordFailedStart(cmd.Context(), err)
			return err
		},
	})
}

func (f *linkFlags) files() []*string {
	return []*string{&f.Creds, &f.NKey, &f.TLSCA, &f.TLSCert, &f.TLSKey}
}

func linkFolder() (nats.Folder, error) {
	dir, err := filepath.Abs(host.StateDir())
	return nats.In(dir), err
}

func (s *shell) linkToHub(ctx context.Context, text string) error {
	if text == "-" {
		text = readInvite()
	}
	invite, err := register.ParseInvite(text)
	if err != nil {
		return fmt.Errorf("%w; copy all that `%s hub invite NAME` prints", err, host.Product)
	}
	link := nats.Link{Machine: invite.Machine, Servers: []string{"tls://" + invite.Address}, Pin: invite.Pin}
	return s.link(ctx, nats.LinkRequest{Link: link, Secret: invite.Secret})
}

// readInvite reads one line from a person, and all from a pipe, where the invite may have been wrapped.
// What cannot be read is then refused as no whole invite.
func readInvite() string {
	input := io.LimitReader(os.Stdin, 4096)
	if term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprint(os.Stderr, "Paste the invite: ")
		line, _ := bufio.NewReader(input).ReadString('\n')
		return line
	}
	piped, _ := io.ReadAll(input)
	return string(piped)
}

func (s *shell) linkToCluster(ctx context.Context, cluster *linkFlags) error {
	if err := register.CheckName(cluster.Machine); err != nil {
		return err
	}
	servers, err := serverURLs(cluster.Servers)
	if err != nil {
		return err
	}
	cluster.Servers = servers
	for _, path := range cluster.files() {
		if *path == "" {
			continue
		}
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return err
		}
		*path = absolute
		// The NATS library would say only that it found no key. It reports a file that cannot be read.
		if content, _ := os.ReadFile(absolute); strings.HasPrefix(string(content), byteOrderMark) {
			return fmt.Errorf("%s begins with a byte-order mark, which NATS does not take; save it without one", absolute)
		}
	}
	request := nats.LinkRequest{Link: cluster.Link, TakeOver: cluster.takeOver}
	if !cluster.prepare {
		return s.link(ctx, request)
	}
	var permissions json.RawMessage
	if err := askRelay(ctx, nats.Prepare, request, &permissions); err != nil {
		return err
	}
	_, err = fmt.Printf("%s\n", permissions)
	return err
}

// serverURLs reads the values of --server, each a list with commas. Its error quotes nothing, since a URL may hold a password.
func serverURLs(values []string) (servers []string, err error) {
	for server := range strings.SplitSeq(strings.Join(values, ","), ",") {
		server = strings.TrimSuffix(strings.TrimSpace(server), "/")
		if !strings.Contains(server, "://") {
			server = "tls://" + server
		}
		// After a / ? or # that is not escaped, the start of a password would pass for the host, and be printed.
		parsed, err := url.Parse(server)
		if err != nil || parsed.Host == "" || parsed.Path != "" || strings.ContainsAny(server, "?#") {
			return nil, errors.New("a --server is a URL such as tls://host:4222, with any special character of a password escaped")
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func askRelay(ctx context.Context, verb nats.Verb, request nats.LinkRequest, result any) error {
	folder, err := linkFolder()
	if err != nil {
		return err
	}
	announceBuild(nats.RelayProgram)
	return folder.Ask(ctx, verb, request, result)
}

func (s *shell) link(ctx context.Context, request nats.LinkRequest) error {
	err := askRelay(ctx, nats.Connect, request, new(struct{}))
	if errors.Is(err, nats.ErrNameTaken) {
		return fmt.Errorf("%w; choose another --name, or add --take-over if this machine replaces that one", err)
	}
	if err != nil {
		return err
	}
	return s.showLink(ctx)
}

func unlinkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "unlink",
		Short: "End this machine's link",
		Long: `Stop the relay and delete this machine's key. Mail that still waits for another
machine goes back to its senders. What has arrived stays.`,
		Example: "  agent-intercom unlink",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			folder := nats.In(host.StateDir())
			if !folder.Linked() && !folder.Unlinking() {
				_, err := fmt.Println("This machine is not linked.")
				return err
			}
			var departure nats.Departure
			if err := askRelay(cmd.Context(), nats.Leave, nats.LinkRequest{}, &departure); err != nil {
				return err
			}
			text := "This machine is unlinked."
			if !departure.Announced {
				text += " The other machines could not be told, so their mail for it waits until it is revoked or linked again."
			}
			_, err := fmt.Println(text)
			return err
		},
	}
}
