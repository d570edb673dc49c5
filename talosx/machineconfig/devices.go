package machineconfig

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/siderolabs/protoenc"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"go.yaml.in/yaml/v3"

	"talos-manager/talosx/internal/devices"
)

// Devices are a machine's links and disks, as talosops reads them. Nil means that they are not known.
type Devices devices.Handle

func (d *Devices) lists() devices.Lists { return (*devices.Handle)(d).Lists() }

// card is a physical link.
type card struct {
	name string
	spec network.LinkStatusSpec
	// addresses include those of its bond or bridge.
	addresses []netip.Prefix
}

func (d *Devices) cards() []*card {
	var cards []*card

	for _, link := range d.lists().Links {
		c := &card{name: link.Metadata().ID(), spec: *link.TypedSpec()}
		if !c.spec.Physical() {
			continue
		}

		// A member of a bond shows the bond's address, but was selected by its own.
		if c.spec.MasterIndex != 0 && len(c.spec.PermanentAddr) > 0 {
			c.spec.HardwareAddr = c.spec.PermanentAddr
		}

		for _, status := range d.lists().Addresses {
			spec := status.TypedSpec()
			held := spec.LinkName == c.name || c.spec.MasterIndex != 0 && spec.LinkIndex == c.spec.MasterIndex

			if held && !spec.Address.Addr().IsLinkLocalUnicast() {
				c.addresses = append(c.addresses, spec.Address)
			}
		}

		cards = append(cards, c)
	}

	return cards
}

func (c *card) connected() bool {
	return c.spec.LinkState || c.spec.OperationalState == nethelpers.OperStateUp
}

func (c *card) isCalled(name string) bool {
	return c.name == name || slices.Contains(c.spec.AltNames, name)
}

func (c *card) fitsSelector(selector *yaml.Node) bool {
	link, err := protoenc.Marshal(&c.spec)

	return err == nil && SelectsLink(func(field string) string { return text(selector, field) }, link)
}

// fitsMatch evaluates the selector of a link alias. One that Talos could not evaluate selects nothing.
func (c *card) fitsMatch(match string) bool {
	matches, err := LinkMatcher(match)
	if err != nil {
		return false
	}

	link, err := protoenc.Marshal(&c.spec)

	return err == nil && matches(link)
}

func (d *Devices) disksWhere(wanted func(*block.DiskSpec) bool) []*block.DiskSpec {
	var disks []*block.DiskSpec

	for _, disk := range d.lists().Disks {
		if wanted(disk.TypedSpec()) {
			disks = append(disks, disk.TypedSpec())
		}
	}

	return disks
}

// diskAt returns the disk with this device path or link, or nil.
func (d *Devices) diskAt(path string) *block.DiskSpec {
	if disks := d.disksWhere(func(disk *block.DiskSpec) bool { return disk.DevPath == path || slices.Contains(disk.Symlinks, path) }); len(disks) > 0 {
		return disks[0]
	}

	return nil
}

func (d *Devices) disksMatching(match, systemDisk string) ([]*block.DiskSpec, error) {
	matches, err := DiskMatcher(match)
	if err != nil {
		return nil, err
	}

	return d.disksSelected(matches, systemDisk)
}

func (d *Devices) disksSelected(matches func(disk []byte, holdsTalos bool) (bool, error), systemDisk string) ([]*block.DiskSpec, error) {
	var disks []*block.DiskSpec

	for _, disk := range d.lists().Disks {
		encoded, err := protoenc.Marshal(disk.TypedSpec())
		if err != nil {
			return nil, err
		}

		fits, err := matches(encoded, disk.TypedSpec().DevPath == systemDisk)
		if err != nil {
			return nil, err
		}

		if fits {
			disks = append(disks, disk.TypedSpec())
		}
	}

	return disks, nil
}

// DisksNamed returns the device paths of the disks that name stands for. It is a device, a link to
// one, a serial, a WWID, or a selector as volumes have them, such as `disk.transport == "nvme"`.
func (d *Devices) DisksNamed(name string) ([]string, error) {
	disks := d.disksWhere(func(disk *block.DiskSpec) bool {
		return slices.Contains(append([]string{disk.DevPath, strings.TrimPrefix(disk.DevPath, "/dev/"), disk.Serial, disk.WWID}, disk.Symlinks...), name)
	})

	if len(disks) == 0 && !strings.HasPrefix(name, "/") && strings.Contains(name, "disk.") {
		var err error
		if disks, err = d.disksMatching(name, ""); err != nil {
			problem, _, _ := strings.Cut(err.Error(), "\n")

			return nil, fmt.Errorf("the selector is not valid: %s", problem)
		}
	}

	var paths []string
	for _, disk := range disks {
		paths = append(paths, disk.DevPath)
	}

	return paths, nil
}

// InstallDisk returns the device path of the disk on which Talos would install with config.
func (d *Devices) InstallDisk(config []byte) (string, error) {
	docs, err := parseConfig(config)
	if err != nil {
		return "", err
	}

	selector := get(docs.main(), "machine.install.diskSelector")
	if isNull(selector) {
		path := text(docs.main(), "machine.install.disk")
		if disk := d.diskAt(path); disk != nil {
			return disk.DevPath, nil
		}

		return "", fmt.Errorf("the machine has no disk %q", path)
	}

	alone := mapping()
	set(alone, "machine.install.diskSelector", selector)

	loaded, err := load(alone)
	if err != nil {
		return "", err
	}

	main, _ := loaded.(*v1alpha1.Config) // a document without a kind is nothing else

	expression, err := main.MachineConfig.MachineInstall.DiskMatchExpression()
	if err != nil {
		return "", fmt.Errorf("machine.install.diskSelector: %w", err)
	}

	disks, err := d.disksSelected(diskMatcherOf(*expression), "")
	if err != nil || len(disks) == 0 {
		return "", errors.Join(errors.New("machine.install.diskSelector selects none of the machine's disks"), err)
	}

	// Talos takes the first of several.
	return disks[0].DevPath, nil
}
