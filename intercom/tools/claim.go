package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tree"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/fspath"
)

const claimDescription = "Reserve files for longer work. Other sessions' edit tools are refused there; shell commands are not. With no paths, lists claims."

// ClaimArgs are the arguments of intercom_claim.
type ClaimArgs struct {
	Paths   []string `json:"paths,omitempty" jsonschema:"Files, folders or globs"`
	Note    string   `json:"note,omitempty"`
	Release bool     `json:"release,omitempty" jsonschema:"With no paths, all of yours"`
}

func (c call) claim(_ context.Context, args ClaimArgs) (any, error) {
	self, err := c.session.Self()
	switch {
	case err != nil:
		return nil, err
	case args.Release:
		released, err := c.session.Release(self.Cwd, args.Paths)
		if err != nil {
			return nil, err
		}
		return c.held(self, new(len(released)))
	case len(args.Paths) > 0:
		if err := c.session.Claim(self.Cwd, args.Paths, args.Note); err != nil {
			return nil, fmt.Errorf("nothing was claimed: %w", withRemedy(err))
		}
		return c.held(self, nil)
	case args.Note != "" || args.Paths != nil:
		return nil, errors.New("nothing was claimed; give the files as `paths`")
	}
	claims, err := c.session.Claims()
	project := cmp.Or(fspath.Repository(self.Cwd), fspath.Resolve(self.Cwd))
	elsewhere := func(claim tree.Claim) bool { return claim.Holder.ID != self.ID && !claim.In(project) }
	return view.ClaimsOf(slices.DeleteFunc(claims, elsewhere), self.Cwd, c.limit), err
}

func (c call) held(self intercom.Peer, released *int) (view.Held, error) {
	own, err := c.session.OwnClaims()
	return view.HeldOf(own, released, self.Cwd, c.limit), err
}

func withRemedy(err error) error {
	if _, taken := errors.AsType[*tree.ClaimedError](err); taken {
		return fmt.Errorf("%w; work on other files, or ask that peer to release it", err)
	}
	return err
}
