package inventory

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// MayAbsorb reports whether other may be merged into the member m. A merge must not
// give a member notes, labels or a network from people who may not edit its cluster.
func (m *Machine) MayAbsorb(other *Machine) bool {
	keepsNetwork := m.Network == "" || m.Network == other.Network || OldestFirst(m, other) < 0

	return !other.NetworkHasOutsiders || !other.Annotated && keepsNetwork
}

// absorb moves all that people attached to another record of the same host
// into survivor, and deletes that record.
func absorb(tx core.App, survivor *collections.Machine, id string, poster *core.Record) error {
	younger, err := collections.FindMachine(tx, id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}

	merged := annotationsOf(survivor).merge(annotationsOf(younger))
	survivor.Set(collections.FieldNotes, merged.notes)
	survivor.Set(collections.FieldLabels, merged.labels)

	for _, field := range []string{collections.FieldFirstSeen, collections.FieldLastProbed} {
		if survivor.GetDateTime(field).IsZero() {
			survivor.Set(field, younger.GetDateTime(field))
		}
	}

	if err := redirectReferences(tx, younger, survivor.Id); err != nil {
		return err
	}

	// The host stays in its cluster, so the deletion must not count as removing a member.
	younger.Release()
	Attribute(younger.Record, poster)

	return tx.Delete(younger)
}

// annotations are what people have written on a machine.
type annotations struct {
	notes  string
	labels map[string]string
}

func annotationsOf(machine *collections.Machine) annotations {
	return annotations{notes: machine.GetString(collections.FieldNotes), labels: machine.Labels()}
}

// merge keeps both notes and all labels. Where a label has two values, a's is kept and the other goes into the notes.
func (a annotations) merge(other annotations) annotations {
	notes := slices.Compact([]string{a.notes, other.notes})

	labels := map[string]string{}
	maps.Copy(labels, a.labels)

	for _, key := range slices.Sorted(maps.Keys(other.labels)) {
		if kept, ok := labels[key]; !ok {
			labels[key] = other.labels[key]
		} else if kept != other.labels[key] {
			notes = append(notes, fmt.Sprintf("A merged record had the label %s=%s.", key, other.labels[key]))
		}
	}

	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })

	return annotations{notes: strings.Join(notes, "\n\n"), labels: labels}
}

// redirectReferences points every relation to from at another machine. A row
// that a unique index keeps from moving, since the survivor has its own, is
// left to the deletion.
func redirectReferences(tx core.App, from *collections.Machine, to string) error {
	references, err := tx.FindCachedCollectionReferences(from.Collection())
	if err != nil {
		return fmt.Errorf("find references to machines: %w", err)
	}

	for collection, fields := range references {
		if collection.IsView() {
			continue
		}

		for _, field := range fields {
			// replace also serves relations to several machines, which are JSON lists.
			query := fmt.Sprintf("UPDATE OR IGNORE {{%s}} SET [[%[2]s]] = replace([[%[2]s]], {:from}, {:to}) WHERE instr([[%[2]s]], {:from}) > 0",
				collection.Name, field.GetName())

			if _, err := tx.DB().NewQuery(query).Bind(dbx.Params{"from": from.Id, "to": to}).Execute(); err != nil {
				return fmt.Errorf("move references in %s: %w", collection.Name, err)
			}
		}
	}

	return nil
}
