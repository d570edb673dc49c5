package machineconfig

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	hostnameKind = "HostnameConfig"
	hostnamePath = "machine.network.hostname"
	stablePath   = "machine.features.stableHostname"

	// settleRounds bounds how often patches are laid over their own result.
	settleRounds = 5
)

// Patch lays strategic merge patches over config, in order. Doing so again changes
// nothing. Documents that no patch changes come back byte for byte.
func Patch(config []byte, patches ...string) ([]byte, error) {
	docs, err := parseConfig(config)
	if err != nil {
		return nil, err
	}

	parsed := make([]documents, len(patches))

	for i, body := range patches {
		parsed[i], err = readFilled(body)
		if err != nil && len(patches) > 1 {
			return nil, fmt.Errorf("patch %d of %d: %w", i+1, len(patches), err)
		} else if err != nil {
			return nil, err
		}
	}

	original, before := docs.digest(), clone(docs.main())

	if err := docs.settle(parsed); err != nil {
		return nil, err
	}

	if docs.digest() == original {
		return config, nil
	}

	changed := func(path string) bool {
		now := get(docs.main(), path)

		return now != nil && meaning(now) != meaning(get(before, path))
	}

	if err := docs.refuseMoved(changed); err != nil {
		return nil, err
	}

	return docs.bytes()
}

// readFilled reads a patch that its secrets may have made larger than one that can be saved.
func readFilled(body string) (documents, error) {
	guard, err := configLimits.Open(body)
	if err != nil {
		return nil, err
	}

	docs, err := parsePatch(guard, body)
	if err != nil {
		return nil, err
	}

	return docs, checkPatch(docs)
}

// settle repeats the patches until they change nothing: deleting an item and adding it again reorders a list once.
func (docs *documents) settle(patches []documents) error {
	for range settleRounds {
		before := docs.digest()

		for _, patch := range patches {
			docs.apply(patch)
		}

		if docs.digest() == before {
			return nil
		}
	}

	return errors.New("the patches undo each other, so that applying them again would always change the config")
}

func (docs *documents) apply(patch documents) {
	for _, change := range patch {
		doc := docs.find(change.kind(), change.name())

		switch {
		case isDeletion(change.root):
			docs.drop(func(other *document) bool { return other == doc })
		case doc != nil:
			mergeFields(doc.root, change.root, change.kind(), false)
		default:
			// Deleting a field of a document that is gone must not bring the document back.
			if root := merge(nil, change.root, change.kind()); root != nil && (!onlyIdentity(root) || !holdsDeletion(change.root)) {
				*docs = append(*docs, &document{root: root})
			}
		}
	}

	docs.placeHostname(patch)
}

func onlyIdentity(root *yaml.Node) bool {
	for key := range fields(root) {
		if !strings.HasPrefix(sortKey(key), " ") {
			return false
		}
	}

	return true
}

// placeHostname resolves the conflicts between the two places for a hostname in favour of what patch asked for.
func (docs documents) placeHostname(patch documents) {
	var asked *yaml.Node

	if doc := patch.find(hostnameKind, ""); doc != nil && !isDeletion(doc.root) {
		asked = doc.root
	}

	doc := docs.find(hostnameKind, "")
	if doc == nil {
		return
	}

	switch auto := text(asked, "auto"); {
	case text(asked, "hostname") != "":
		docs.setHostname(text(asked, "hostname"))
	case text(patch.main(), hostnamePath) != "":
		docs.setHostname(text(patch.main(), hostnamePath))
	case auto != "" && auto != "off":
		remove(doc.root, "hostname")
		remove(docs.main(), hostnamePath, stablePath)
	}
}

// setHostname uses the HostnameConfig document if there is one.
func (docs documents) setHostname(hostname string) {
	doc := docs.find(hostnameKind, "")
	if doc == nil {
		set(docs.main(), hostnamePath, scalar(hostname))

		return
	}

	if text(doc.root, "auto") != "" {
		set(doc.root, "auto", scalar("off"))
	}

	set(doc.root, "hostname", scalar(hostname))

	for _, path := range []string{hostnamePath, stablePath} {
		if get(docs.main(), path) != nil {
			remove(docs.main(), path)
		}
	}
}
