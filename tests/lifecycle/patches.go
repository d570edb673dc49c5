package lifecycle

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// sitePrefix marks the patches that follow the variables. Each of the others is named after its stage.
const sitePrefix = "site-"

const vipPatch = `machine:
  network:
    interfaces:
      - deviceSelector:
          physical: true
        dhcp: true
        vip:
          ip: %s
`

// flagPatch keeps events a little longer, which takes a restart of every API server.
const flagPatch = `cluster:
  apiServer:
    extraArgs:
      event-ttl: %dm
`

// firewallPatch guards a port on which nothing listens.
const firewallPatch = `apiVersion: v1alpha1
kind: NetworkRuleConfig
name: lifecycle
portSelector:
  ports:
    - %d
  protocol: tcp
ingress:
  - subnet: %s
`

type patch struct {
	ID      string `json:"id,omitempty"`
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	Role    string `json:"role"`
	Body    string `json:"body"`
}

// sitePatches are those of the folder, and one for the VIP unless they set it up themselves.
func (s *settings) sitePatches() []patch {
	namesVIP := func(p patch) bool {
		return slices.Contains(strings.FieldsFunc(p.Body, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',{}[]", r) }), s.vip.String())
	}
	if !s.vip.IsValid() || slices.ContainsFunc(s.patches, namesVIP) {
		return s.patches
	}
	return append(slices.Clone(s.patches), patch{Name: sitePrefix + "vip", Role: controlPlane, Body: fmt.Sprintf(vipPatch, s.vip)})
}

// setPatches makes wanted the only patches whose names have the prefix.
func (s *suite) setPatches(ctx context.Context, prefix string, wanted ...patch) error {
	stored, err := all[patch](ctx, &s.server, "patches")
	if err != nil {
		return err
	}
	wanted = slices.Clone(wanted)
	for _, old := range stored {
		if i := slices.Index(wanted, patch{Name: old.Name, Role: old.Role, Body: old.Body}); i >= 0 {
			wanted = slices.Delete(wanted, i, i+1)
		} else if strings.HasPrefix(old.Name, prefix) {
			if err := s.server.call(ctx, http.MethodDelete, recordsOf("patches")+"/"+old.ID, nil, nil); err != nil {
				return err
			}
		}
	}
	for _, p := range wanted {
		p.Cluster = s.progress.ClusterID
		if _, err := s.server.create(ctx, "patches", p); err != nil {
			return fmt.Errorf("save the patch %s: %w", p.Name, err)
		}
	}
	return nil
}
