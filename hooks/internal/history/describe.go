package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// maxNamed is how many people a message lists before it counts the rest.
const maxNamed = 5

// valuesOf is what an event shows of some fields.
func valuesOf(record *core.Record, fields ...string) map[string]any {
	values := map[string]any{}
	for _, field := range fields {
		switch field {
		case collections.FieldURL:
			values[field] = origin(record.GetString(field))
		case collections.FieldAfterNodeHook:
			values[field] = digest(record.GetString(field))
		default:
			values[field] = record.GetRaw(field)
		}
	}
	return values
}

// digest replaces a manifest in events, since a password that was pasted into one could never be taken out of an event.
func digest(manifest string) string {
	if manifest == "" {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(manifest)))
}

// origin leaves out a URL's path and query, which many chat services use as the credential.
func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

func describeEdit(txApp core.App, before, after *core.Record, fields []string) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		noun, from, to := strings.ReplaceAll(field, "_", " "), before.GetString(field), after.GetString(field)
		switch field {
		case collections.FieldName, collections.FieldCIDR, collections.FieldPort, collections.FieldSite, core.FieldNameEmail:
			parts[i] = describeChange(noun, from, to)
		case collections.FieldOwner:
			parts[i] = describeChange(noun, nameByID(txApp, collections.Users, from), nameByID(txApp, collections.Users, to))
		case collections.FieldMembers, collections.FieldOperators:
			parts[i] = noun + " " + describePeople(txApp, before.GetStringSlice(field), after.GetStringSlice(field))
		case collections.FieldEnabled:
			parts[i] = "disabled"
			if after.GetBool(field) {
				parts[i] = "enabled"
			}
		case collections.FieldProtected, collections.FieldRequireSecondApproval,
			collections.FieldMaxKubernetesVersion, collections.FieldInstallerRegistry:
			parts[i] = describeChange(noun, from, to)
		default:
			parts[i] = noun + " changed"
		}
	}
	return strings.Join(parts, "; ")
}

func describePeople(txApp core.App, before, after []string) string {
	var parts []string
	if names := namesNotIn(txApp, after, before); names != "" {
		parts = append(parts, "gained "+names)
	}
	if names := namesNotIn(txApp, before, after); names != "" {
		parts = append(parts, "lost "+names)
	}
	return cmp.Or(strings.Join(parts, " and "), "reordered")
}

// namesNotIn names the users of one list that are missing from another.
func namesNotIn(txApp core.App, users, from []string) string {
	ids := slices.DeleteFunc(slices.Clone(users), func(id string) bool { return slices.Contains(from, id) })
	var names []string
	for _, id := range ids[:min(len(ids), maxNamed)] {
		names = append(names, nameByID(txApp, collections.Users, id))
	}
	if len(ids) > maxNamed {
		names = append(names, fmt.Sprintf("%d more", len(ids)-maxNamed))
	}
	return strings.Join(names, ", ")
}

// describeShare returns the name of the shared network or cluster, and the event's message.
func describeShare(txApp core.App, share *core.Record, verb string) (name, message string) {
	target := collections.Networks
	if share.GetString(collections.FieldCluster) != "" {
		target = collections.Clusters
	}
	name = nameByID(txApp, target, parentID(share))
	switch verb {
	case verbCreated:
		return name, "shared with " + describeGrantee(txApp, share)
	case verbDeleted:
		return name, "no longer shared with " + describeGrantee(txApp, share)
	default:
		return name, fmt.Sprintf("shared with %s, instead of %s", describeGrantee(txApp, share), describeGrantee(txApp, share.Original()))
	}
}

func parentID(share *core.Record) string {
	return cmp.Or(share.GetString(collections.FieldCluster), share.GetString(collections.FieldNetwork))
}

func describeGrantee(txApp core.App, share *core.Record) string {
	level := " as " + share.GetString(collections.FieldLevel)
	if team := share.GetString(collections.FieldTeam); team != "" {
		return "the team " + nameByID(txApp, collections.Teams, team) + level
	}
	return nameByID(txApp, collections.Users, share.GetString(collections.FieldUser)) + level
}

// nameByID names a record, also one that is being deleted. The id stands in for one that cannot be read.
func nameByID(txApp core.App, collection, id string) string {
	if record := beingDeleted(txApp, id); record != nil {
		return nameOf(record)
	}
	record, err := txApp.FindRecordById(collection, id)
	if err != nil {
		return id
	}
	return nameOf(record)
}
