package hosts

import (
	"testing"

	"agent-intercom/internal/host"
)

func TestEveryHostIsFoundByItsKindAndItsClient(t *testing.T) {
	for _, h := range All() {
		traits := h.Traits()
		if Of(traits.Kind) != h || ForClient(traits.Client) != h {
			t.Errorf("another host hides %s", traits.Kind)
		}
		if traits.ResultLimit == 0 || traits.ReadMail == "" || len(traits.Guarded) == 0 || len(traits.Routes) == 0 || h.Program().Tested == "" {
			t.Errorf("%s lacks a trait: %+v", traits.Kind, traits)
		}
	}
	if kind := ForClient("cursor").Traits().Kind; kind != host.Other {
		t.Errorf("an unknown client is %s", kind)
	}
}
