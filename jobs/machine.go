package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"talos-manager/collections"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/talosx"
)

// interactiveTimeout shortens each call while a person waits for it.
const interactiveTimeout = 5 * time.Second

// Unavailable is an error that says why a node or its cluster did not answer.
type Unavailable string

func (u Unavailable) Error() string { return string(u) }

// UsesCluster reports whether the machine is read with its cluster's
// certificate. Whoever asks for that needs access to the cluster.
func UsesCluster(machine *collections.Machine) bool {
	return machine.GetString(collections.FieldCluster) != "" && machine.Lifecycle() != collections.Maintenance
}

// Refresh takes a new snapshot of a machine, and updates a member's status. If it
// does not answer, the snapshot keeps its data and says why. It does not check access.
func (s *Service) Refresh(ctx context.Context, machineID string) error {
	machine, request, err := s.loadForReading(machineID, "its snapshot comes from there")
	if err != nil {
		return err
	}

	if request != nil {
		failure, err := s.syncer.Refresh(ctx, *request, machine)

		return cmp.Or(err, unavailable(machine, failure))
	}

	change, failure := s.refreshBlank(ctx, machine)
	if isRefusal(failure) {
		return failure
	}

	if err := s.store.Refresh(ctx, change); err != nil {
		return err
	}

	return unavailable(machine, failure)
}

func (s *Service) refreshBlank(ctx context.Context, machine *inventory.Machine) (inventory.Change, error) {
	change := inventory.Change{Before: machine, After: *machine}

	host, err := talosx.Inspect(ctx, s.interactiveOptions(), machine.AddrPort())
	if err == nil {
		err = checkBlank(host, machine)
	}

	if err != nil {
		change.Reading = inventory.FailedReading("", "", err.Error())

		return change, err
	}

	change.Reading = inventory.ReadingOf("", host.Snapshot)

	// A record without known hardware is left for a scan to identify.
	if machine.Hardware.Known() {
		change.Contact = inventory.ThroughCluster
		change.After.LearnBlank(host.Node)
		change.After.Capacity.Learn(host.Snapshot)
	}

	return change, nil
}

// Logs fetches the end of a service's or the kernel's log. It does not check access.
func (s *Service) Logs(ctx context.Context, machineID string, wanted talosx.LogRequest) (talosx.Log, error) {
	machine, request, err := s.loadForReading(machineID, "its logs are unavailable here")
	if err != nil {
		return talosx.Log{}, err
	}

	var log talosx.Log

	if request != nil {
		err = clustersync.WithMachine(ctx, *request, machine, func(client *talosx.Client) (err error) {
			log, err = client.Logs(ctx, wanted)

			return err
		})
	} else {
		log, err = s.blankLogs(ctx, machine, wanted)
	}

	if errors.Is(err, talosx.ErrNoSuchLog) || talosx.FailureOf(err) == talosx.Unsupported {
		return log, Refusal(err.Error())
	}

	return log, unavailable(machine, err)
}

func (s *Service) blankLogs(ctx context.Context, machine *inventory.Machine, wanted talosx.LogRequest) (talosx.Log, error) {
	host, err := talosx.Probe(ctx, s.interactiveOptions(), machine.AddrPort())
	if err != nil {
		return talosx.Log{}, err
	}

	if err := checkBlank(host, machine); err != nil {
		return talosx.Log{}, err
	}

	return talosx.MaintenanceLogs(ctx, s.interactiveOptions(), machine.AddrPort(), wanted)
}

func checkBlank(host *talosx.Host, machine *inventory.Machine) error {
	if host.Mode == talosx.Provisioned {
		return Refusal("This machine is provisioned, so only its cluster's talosconfig can read it. Add that cluster, and sync it.")
	}

	if inventory.HardwareOf(host.Node).Compare(machine.Hardware).Conflicts() {
		return fmt.Errorf("another machine answers at %s; scan the network", machine.Address)
	}

	return nil
}

// loadForReading loads a machine and, if it is read through its cluster, the request for that cluster.
// atSite ends the refusal for a machine at a site.
func (s *Service) loadForReading(machineID, atSite string) (*inventory.Machine, *clustersync.Request, error) {
	record, err := collections.FindMachine(s.app, machineID)
	if err != nil {
		return nil, nil, err
	}

	machine, err := inventory.Describe(s.app, record)
	if err != nil {
		return nil, nil, err
	}

	var cluster *collections.Cluster

	site := machine.Site

	if UsesCluster(record) {
		if cluster, err = collections.FindCluster(s.app, machine.Cluster); err != nil {
			return nil, nil, err
		}

		site = cluster.Site()
	}

	switch {
	case site != "":
		return nil, nil, Refusal(fmt.Sprintf("This machine is at the site %q, out of the server's reach, so %s.", site, atSite))
	case !machine.Address.IsValid():
		return nil, nil, Refusal("No address of this machine is known.")
	case cluster == nil:
		return machine, nil, nil
	case !cluster.GetBool(collections.FieldHasTalosconfig):
		return nil, nil, Refusal("This machine's cluster has no talosconfig. Provide one to read the machine.")
	}

	request, err := clustersync.RequestFor(s.app, cluster)
	if err != nil {
		return nil, nil, err
	}

	if request.Credential, err = s.credential(cluster.Id); err != nil {
		return nil, nil, Refusal("The talosconfig of this machine's cluster cannot be used: " + err.Error())
	}

	request.Options, request.Sockets = s.interactiveOptions(), s.sockets

	return machine, &request, nil
}

func (s *Service) interactiveOptions() talosx.Options {
	options := s.options
	options.CallTimeout = min(options.CallTimeout, interactiveTimeout)

	return options
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[Refusal](err)

	return refused
}

func unavailable(machine *inventory.Machine, err error) error {
	if err == nil || isRefusal(err) {
		return err
	}

	return Unavailable(fmt.Sprintf("Could not read %s: %s", machine.Label(), err))
}
