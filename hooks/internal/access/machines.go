package access

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// placementFields are the fields that people may write until the machine first answers a scan or sync.
var placementFields = []string{collections.FieldNetwork, collections.FieldAddress, collections.FieldPort, collections.FieldHostname}

// importedKey marks a machine that an import saves.
const importedKey = "@imported"

// AdmitImported checks and completes a machine as if the caller had sent it to the records API. It does
// not check that the address is free: the import has, and asking for each row would read the whole network.
func AdmitImported(txApp core.App, request *core.RequestInfo, machine *core.Record) error {
	savehook.Attach(machine, importedKey, true)
	savehook.SetRequest(machine, request)
	// The machine was read in this transaction, so the save hooks need not reload it.
	defer savehook.SetRequest(machine, nil)
	return prepareMachine(txApp, machine)
}

func hasAnswered(machine *core.Record) bool {
	return !machine.IsNew() && collections.AsMachine(machine.Original()).Lifecycle() != collections.Unknown
}

func errPlacementFixed(field string) error {
	return apierr.Invalid(field, "This machine has answered, so its %s comes from scans and syncs.", field)
}

func prepareMachine(txApp core.App, machine *core.Record) error {
	if err := checkRequestedChanges(txApp, machine); err != nil {
		return err
	}
	return setMachineFlags(txApp, collections.AsMachine(machine))
}

// setMachineFlags sets serial_mismatch and out_of_range on every save.
func setMachineFlags(txApp core.App, machine *collections.Machine) error {
	serial := machine.GetString(collections.FieldSerial)
	machine.Set(collections.FieldSerialMismatch, serial != "" && collections.ImportedOf(machine.Labels()).Contradicts(serial))

	id := machine.GetString(collections.FieldNetwork)
	switch {
	case id == "":
		machine.Set(collections.FieldOutOfRange, false)
	case savehook.RequestOf(machine.Record) != nil || machine.GetBool(importedKey): // checkPlacement has set it
	case savehook.Changed(machine.Record, collections.FieldNetwork, collections.FieldAddress, collections.FieldPort):
		network, err := collections.FindNetwork(txApp, id)
		if err != nil {
			return ignoreMissing(err) // validation will say so
		}
		setOutOfRange(machine.Record, network)
	}
	return nil
}

func setOutOfRange(machine *core.Record, network *collections.Network) {
	machine.Set(collections.FieldOutOfRange, !network.Covers(machine.GetString(collections.FieldAddress), machine.GetInt(collections.FieldPort)))
}

// checkRequestedChanges checks a machine that a request saves. Jobs check their own saves.
func checkRequestedChanges(txApp core.App, machine *core.Record) error {
	if savehook.RequestOf(machine) == nil {
		return nil
	}
	if savehook.IsEmpty(machine, collections.FieldLabels) {
		machine.Set(collections.FieldLabels, map[string]string{})
	}
	if machine.IsNew() {
		for field, value := range initialValues[collections.Machines] {
			machine.Set(field, value)
		}
		defaultToEmptyList(machine, collections.FieldAddresses, collections.FieldOverlayAddresses, collections.FieldMACs)
	}

	changed := savehook.ChangedFields(machine, placementFields...)
	switch {
	case len(changed) == 0 && !machine.IsNew():
		return nil
	case hasAnswered(machine): // it answered after the request had loaded it
		return errPlacementFixed(changed[0])
	default:
		trim(machine, collections.FieldHostname)
		return checkPlacement(txApp, machine)
	}
}

// checkPlacement checks the network, address and port of a hand-added machine.
func checkPlacement(txApp core.App, machine *core.Record) error {
	network, err := collections.FindNetwork(txApp, machine.GetString(collections.FieldNetwork))
	if err != nil {
		return apierr.Invalid(collections.FieldNetwork, "A machine that is added by hand needs an existing network.")
	}
	prefix, err := network.Prefix()
	if err != nil {
		return err
	}
	text := strings.TrimSpace(machine.GetString(collections.FieldAddress))
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if err != nil || address.Zone() != "" {
		return apierr.Invalid(collections.FieldAddress, "%.60q is not an IP address. Give one in %s, without a port or a mask.", text, prefix)
	}
	address = address.Unmap()
	if !prefix.Contains(address) {
		return apierr.Invalid(collections.FieldAddress, "%s is outside the network %q (%s).", address, network.Name(), prefix)
	}
	machine.Set(collections.FieldAddress, address.String())
	if machine.GetFloat(collections.FieldPort) == 0 || movesWithoutPort(machine) {
		machine.Set(collections.FieldPort, network.Port())
	}
	setOutOfRange(machine, network)
	if machine.GetBool(importedKey) || !savehook.Changed(machine, collections.FieldNetwork, collections.FieldAddress, collections.FieldPort) {
		return nil
	}
	if err := collections.CheckHostAddress(prefix, address); err != nil {
		return apierr.Invalid(collections.FieldAddress, "%s", err)
	}
	return checkAddressIsFree(txApp, machine)
}

// movesWithoutPort reports whether a request names another network and no port.
func movesWithoutPort(machine *core.Record) bool {
	return !machine.GetBool(importedKey) && savehook.Changed(machine, collections.FieldNetwork) && savehook.RequestOf(machine).Body[collections.FieldPort] == nil
}

func checkAddressIsFree(txApp core.App, machine *core.Record) error {
	address := machine.GetString(collections.FieldAddress)
	count, err := txApp.CountRecords(collections.Machines, otherThan(machine),
		dbx.HashExp{
			collections.FieldNetwork: machine.GetString(collections.FieldNetwork),
			collections.FieldPort:    machine.GetInt(collections.FieldPort),
		},
		dbx.Or(dbx.HashExp{collections.FieldAddress: address}, dbx.Like(collections.FieldAddresses, strconv.Quote(address))),
	)
	if err != nil || count == 0 {
		return err
	}
	return apierr.Invalid(collections.FieldAddress, "A machine is already recorded at %s in this network.", address)
}
