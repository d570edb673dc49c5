package machineconfig

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// Host is a machine that a config is copied from or to. What is not known of it may be left out.
type Host struct {
	// Names are its hostnames, its UUID and its serial.
	Names []string
	// Addresses are its own, without VIPs.
	Addresses []netip.Addr
	Devices   *Devices
	// SystemDisk is the device path of the disk that holds Talos, or will.
	SystemDisk string
}

// Area is a part of a config.
type Area string

// The areas in which a copy can have gaps.
const (
	NetworkArea Area = "network"
	StorageArea Area = "storage"
	SettingArea Area = "setting"
)

// Gap is something of a pattern's config that a new node does not get as it is, and that no patch supplies.
type Gap struct {
	Area Area
	// Message says what it is and, unless it is Settled, which patch would supply it. It quotes no secret.
	Message string
	// Settled means that something else takes its place, so it is only worth knowing.
	Settled bool
}

// gap is a Gap before the patches are known.
type gap struct {
	Gap
	// place tells it from others, and is the same for patterns that were set up alike.
	place string
	// filled reports whether the patches that made final of base supply it.
	filled func(base, final documents) bool
	// fallback, if set, changes the draft when they do not.
	fallback func(*documents)
}

// copier turns a pattern's documents into another machine's.
type copier struct {
	docs     documents
	from, to Host
	own      ownWords
	gaps     []gap
}

func newCopier(source documents, from, to Host) *copier {
	return &copier{docs: source, from: from, to: to, own: source.ownWords(from)}
}

func (c *copier) generalize() {
	main := c.docs.main()

	// A second node of type init would start a second etcd.
	if role := c.docs.role(); role != "" {
		set(main, "machine.type", scalar(role))
	}

	remove(main, hostnamePath, "machine.install.disk", "machine.install.diskSelector")
	c.docs.drop(func(doc *document) bool {
		return doc.kind() == hostnameKind && (text(doc.root, "hostname") != "" || text(doc.root, "auto") != "off")
	})

	c.dropOwnNetwork()
	c.followCards()
	c.followDisks()
	c.dropMentions()
}

// dropDocuments leaves out the documents of a kind that only their own machine can use. why follows the name.
func (c *copier) dropDocuments(kind string, area Area, why string) {
	c.docs.drop(func(doc *document) bool {
		if doc.kind() == kind {
			c.lackDocument(doc, area, why)
		}

		return doc.kind() == kind
	})
}

func (c *copier) lackDocument(doc *document, area Area, why string) {
	c.gaps = append(c.gaps, gap{
		Gap:    Gap{Area: area, Message: fmt.Sprintf("%s %s. Add a %s for this machine in a machine patch.", doc.title(), why, doc.title())},
		place:  doc.id(),
		filled: func(_, final documents) bool { return final.find(doc.kind(), doc.name()) != nil },
	})
}

func (d *document) title() string {
	if d.name() == "" {
		return d.kind()
	}

	return d.kind() + " " + d.name()
}

// Pattern returns a live config less what is that node's own, so that
// the patterns of nodes that were set up alike have the same Digest.
func Pattern(live []byte) ([]byte, error) {
	docs, err := parseConfig(live)
	if err != nil {
		return nil, err
	}

	c := newCopier(docs, Host{}, Host{})
	c.generalize()
	c.docs.fallBack(c.gaps)

	return c.docs.bytes()
}

func (docs *documents) fallBack(gaps []gap) {
	for _, g := range gaps {
		if g.fallback != nil {
			g.fallback(docs)
		}
	}
}

// Draft is a new node's config before its patches.
type Draft struct {
	config  []byte
	gaps    []gap
	machine *Devices
}

// Complete returns the node's config, and its gaps. patch lays the node's patches over a config.
func (d *Draft) Complete(patch func([]byte) ([]byte, error)) ([]byte, []Gap, error) {
	base, err := parseConfig(d.config)
	if err != nil {
		return nil, nil, err
	}

	final, err := base.through(patch)
	if err != nil {
		return nil, nil, err
	}

	open := slices.DeleteFunc(slices.Clone(d.gaps), func(g gap) bool { return g.filled(base, final) })

	// The fallbacks go below the patches, which may well set up anew what they take away.
	base.fallBack(open)

	if final, err = base.through(patch); err != nil {
		return nil, nil, err
	}

	var gaps []Gap

	for _, g := range open {
		if (g.Settled || !g.filled(base, final)) && !slices.Contains(gaps, g.Gap) {
			gaps = append(gaps, g.Gap)
		}
	}

	if slices.ContainsFunc(gaps, func(g Gap) bool { return g.Area == NetworkArea && !g.Settled }) && !final.keepReachable(d.machine) {
		return nil, nil, errors.New("without the links that are the pattern's own, the config gives the machine no address")
	}

	config, err := final.bytes()

	return config, gaps, err
}

func (docs documents) through(patch func([]byte) ([]byte, error)) (documents, error) {
	config, err := docs.bytes()
	if err != nil {
		return nil, err
	}

	if config, err = patch(config); err != nil {
		return nil, err
	}

	return parseConfig(config)
}

func unpatched(config []byte) ([]byte, error) { return config, nil }

// Variant is equal for the drafts of patterns between which there is nothing to choose.
func (d *Draft) Variant() (string, error) {
	docs, err := parseConfig(d.config)
	if err != nil {
		return "", err
	}

	docs.fallBack(d.gaps)

	// A list of all the nodes lacks another name in each draft.
	remove(docs.main(), certSANPaths...)

	var places []string

	for _, g := range d.gaps {
		if !g.Settled && !g.filled(docs, docs) {
			places = append(places, g.place)
		}
	}

	return fmt.Sprint(docs.digest(), slices.Sorted(slices.Values(places))), nil
}
