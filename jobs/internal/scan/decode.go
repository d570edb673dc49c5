package scan

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"talos-manager/jobs/internal/observation"
	"talos-manager/talosx"
)

// Decode reads an observation that a command posted, and refuses what Observe could not have seen for this request.
func (r Request) Decode(raw []byte) (Observation, error) {
	var o Observation
	if err := observation.Decode(raw, &o); err != nil {
		return o, err
	}

	if o.Port != r.Port {
		return o, fmt.Errorf("it is for port %d, but the network's port is %d", o.Port, r.Port)
	}

	// The order in which they were sent must not decide anything.
	slices.SortFunc(o.Sightings, func(a, b Sighting) int { return a.Address.Compare(b.Address) })

	for i, sighting := range o.Sightings {
		_, silent := o.Silence[sighting.Address]

		switch {
		case !r.Prefix.Contains(sighting.Address):
			return o, fmt.Errorf("%s is outside %s", sighting.Address, r.Prefix)
		case silent || i > 0 && sighting.Address == o.Sightings[i-1].Address:
			return o, fmt.Errorf("%s is listed twice", sighting.Address)
		}

		if err := checkHost(sighting.Host); err != nil {
			return o, fmt.Errorf("%s: %w", sighting.Address, err)
		}
	}

	for address := range o.Silence {
		if !r.Prefix.Contains(address) {
			return o, fmt.Errorf("%s is outside %s", address, r.Prefix)
		}
	}

	if o.Responses < len(o.Sightings) || o.Responses > Size(r.Prefix) {
		return o, fmt.Errorf("it counts %d responses, which is not between the %d hosts seen and the %d addresses scanned", o.Responses, len(o.Sightings), Size(r.Prefix))
	}

	return o, nil
}

func checkHost(host talosx.Host) error {
	switch {
	case host.Mode != talosx.Maintenance && host.Mode != talosx.Provisioned:
		return fmt.Errorf("mode must be maintenance or provisioned, not %.40q", host.Mode)
	case host.Mode == talosx.Maintenance && host.Node == nil:
		return errors.New("a host in maintenance mode must have a node")
	case host.Mode == talosx.Provisioned && (host.Node != nil || host.Snapshot != nil):
		return errors.New("a provisioned host must have no node and no snapshot")
	}

	certificate := host.Certificate
	for _, id := range []string{certificate.IssuerKeyID, certificate.Fingerprint} {
		if _, err := hex.DecodeString(id); err != nil {
			return errors.New("its certificate's ids are not in hex")
		}
	}

	return errors.Join(
		observation.CheckNames(certificate.CommonName, certificate.IssuerKeyID, certificate.Fingerprint),
		observation.CheckNode(host.Node, host.Snapshot),
	)
}
