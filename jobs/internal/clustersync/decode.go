package clustersync

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/observation"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

// Decode reads an observation that a command posted, and refuses what Observe could not have seen.
func Decode(raw []byte) (Observation, error) {
	var o Observation
	if err := observation.Decode(raw, &o); err != nil {
		return o, err
	}

	// The result must not depend on the order in which they were sent.
	slices.SortStableFunc(o.Answers, func(a, b Answer) int { return strings.Compare(a.Target, b.Target) })

	return o, errors.Join(
		checkAnswers(o.Answers),
		checkListing("discovery", o.Discovery, func(m talosx.Member) error {
			return errors.Join(observation.CheckNames(m.Name, m.Hostname, m.Version), observation.CheckRole(m.Role), observation.CheckSize(m))
		}),
		checkListing("etcd", o.Etcd, func(m talosx.EtcdMember) error {
			return errors.Join(observation.CheckNames(m.ID, m.Hostname), observation.CheckSize(m))
		}),
		checkListing("kubernetes", o.Kubernetes, func(n kubex.Node) error {
			return errors.Join(observation.CheckNames(n.Name), observation.CheckSize(n))
		}),
	)
}

func checkAnswers(answers []Answer) error {
	asked, answered := map[Answer]bool{}, map[string]bool{}

	for _, a := range answers {
		question := Answer{Target: a.Target, Endpoint: a.Endpoint}

		switch {
		case a.Target == "":
			return errors.New("an answer has no target")
		case asked[question]:
			return fmt.Errorf("%s is listed twice", a.Target)
		case (a.Node == nil) == (a.Error == ""):
			return fmt.Errorf("%s needs either a node or an error", a.Target)
		case a.Node == nil && (a.Snapshot != nil || a.ControlPlane != nil), a.Node != nil && a.Blank != nil:
			return fmt.Errorf("%s has the fields both of a member that answered and of one that did not", a.Target)
		}

		if err := errors.Join(observation.CheckNode(a.Node, a.Snapshot), observation.CheckNode(a.Blank, nil), a.ControlPlane.check()); err != nil {
			return fmt.Errorf("%s: %w", a.Target, err)
		}

		if asked[question] = true; a.Node != nil {
			answered[nodeKey(a.Node)] = true
		}
	}

	if len(answered) == 0 || len(answered) > maxMembers {
		return fmt.Errorf("between 1 and %d members must have answered", maxMembers)
	}

	return nil
}

func checkListing[T any](name string, listing Listing[T], check func(T) error) error {
	switch {
	case len(listing.Items) > maxMembers:
		return fmt.Errorf("%s lists more than %d members", name, maxMembers)
	case !listing.Read && len(listing.Items) > 0:
		return fmt.Errorf("%s lists members though it was not read", name)
	}

	for _, item := range listing.Items {
		if err := check(item); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}

	return nil
}

// ScannedProofs stands in for Prove where the server cannot dial: it returns the hostname at
// each address of a site where the last scan saw a certificate with that issuer key id.
func ScannedProofs(app core.App, site, issuerKeyID string, addresses []netip.AddrPort) (map[netip.AddrPort]string, error) {
	machines, err := inventory.Load(app, inventory.Query{IssuerKeyIDs: []string{issuerKeyID}})
	proofs := map[netip.AddrPort]string{}

	for _, machine := range machines {
		seen := machine.Probed && machine.Lifecycle == collections.Provisioned && machine.Certificate.IssuerKeyID == issuerKeyID
		if seen && machine.Site == site && slices.Contains(addresses, machine.AddrPort()) {
			proofs[machine.AddrPort()] = machine.Certificate.CommonName
		}
	}

	return proofs, err
}
