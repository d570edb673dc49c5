// Package fleetplan compares a fleet file with a server's records, and writes the difference as
// records and intents. It runs in the plan, apply and export commands: Load reads the server, Decide
// and Export are pure, and Plan.Apply writes. It dials no node, since runners carry out the intents.
package fleetplan

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
)

// Fleet is what one user sees of a server.
type Fleet struct {
	me       user
	users    []user
	teams    []team
	networks []network
	clusters []cluster
	machines []machine
	shares   []share
	patches  []patch
	intents  []intentRecord
}

type user struct {
	client.Named
	Email   string `json:"email"`
	Role    string `json:"role"`
	Service bool   `json:"service"`
	// Collection is "_superusers" for a dashboard superuser, who has no role.
	Collection string `json:"collectionName"`
}

func (u user) isAdmin() bool {
	return u.Role == collections.RoleAdmin || u.Collection == "_superusers"
}

func (u user) mayCreate() bool { return u.isAdmin() || u.Role == collections.RoleMember }

// owned is the common part of a team, network or cluster. Access is the caller's level, and is empty for a team.
type owned struct {
	client.Named
	Owner  string `json:"owner"`
	Access string `json:"access"`
}

func (o owned) base() owned    { return o }
func (o owned) isOwner() bool  { return o.Access == collections.LevelOwner }
func (o owned) isEditor() bool { return o.isOwner() || o.Access == collections.LevelEditor }

type hasOwner interface{ base() owned }

type team struct {
	owned
	Members []string `json:"members"`
}

type network struct {
	owned
	CIDR        string `json:"cidr"`
	Port        int    `json:"port"`
	Site        string `json:"site"`
	Description string `json:"description"`
}

type cluster struct {
	owned
	intent.Safeguards
	Description           string                    `json:"description"`
	Site                  string                    `json:"site"`
	Protected             bool                      `json:"protected"`
	RequireSecondApproval bool                      `json:"require_second_approval"`
	Operators             []string                  `json:"operators"`
	KubernetesEndpoint    string                    `json:"kubernetes_endpoint"`
	Status                collections.ClusterStatus `json:"status"`
	CAFingerprint         string                    `json:"ca_fingerprint"`
	KubernetesVersion     string                    `json:"kubernetes_version"`
	LastSynced            string                    `json:"last_synced"`
	SyncedMembers         []syncedMember            `json:"members"`
}

// syncedMember is what the last sync saw of a member.
type syncedMember struct {
	Machine        string `json:"machine"`
	KubeletVersion string `json:"kubelet_version"`
}

type machine struct {
	client.Record
	Network      string                    `json:"network"`
	Cluster      string                    `json:"cluster"`
	Address      string                    `json:"address"`
	Addresses    []string                  `json:"addresses"`
	Hostname     string                    `json:"hostname"`
	UUID         string                    `json:"uuid"`
	Serial       string                    `json:"serial"`
	Role         string                    `json:"role"`
	Status       collections.MachineStatus `json:"status"`
	Lifecycle    collections.Lifecycle     `json:"lifecycle"`
	TalosVersion string                    `json:"talos_version"`
	Access       string                    `json:"access"`
}

func (m machine) label() string {
	if m.Hostname != "" && m.Address != "" {
		return m.Hostname + " (" + m.Address + ")"
	}

	return cmp.Or(m.Hostname, m.Address, m.ID)
}

type share struct {
	client.Record
	Network string `json:"network"`
	Cluster string `json:"cluster"`
	User    string `json:"user"`
	Team    string `json:"team"`
	Level   string `json:"level"`
}

type patch struct {
	client.Named
	Cluster string `json:"cluster"`
	Role    string `json:"role"`
	Machine string `json:"machine"`
	Body    string `json:"body"`
	Updated string `json:"updated"`
}

// intentRecord is an intent as the server lists it. Its dates, like all of the server's, sort as text.
type intentRecord struct {
	client.Record
	Kind     intent.Kind  `json:"kind"`
	Cluster  string       `json:"cluster"`
	Machine  string       `json:"machine"`
	Machines []string     `json:"machines"`
	State    intent.State `json:"state"`
	Params   struct {
		Version           string `json:"version"`
		TalosVersion      string `json:"talos_version"`
		KubernetesVersion string `json:"kubernetes_version"`
		Dead              bool   `json:"dead"`
	} `json:"params"`
	Created  string `json:"created"`
	Updated  string `json:"updated"`
	Started  string `json:"started"`
	Finished string `json:"finished"`
}

func (r intentRecord) String() string { return fmt.Sprintf("%s %s (%s)", r.Kind, r.ID, r.State) }

// Load reads all that the client's user may see.
func Load(ctx context.Context, api *client.Client) (*Fleet, error) {
	f := &Fleet{}
	if err := api.Do(ctx, http.MethodGet, "/api/talos/me", nil, &f.me); err != nil {
		return nil, err
	}

	// Intents are read first, so that one which ends during the load still counts as open, and is not requested again.
	for _, load := range []func(context.Context, *client.Client) error{
		loadInto(&f.intents, collections.Intents), loadInto(&f.users, collections.Users), loadInto(&f.teams, collections.Teams),
		loadInto(&f.networks, collections.Networks), loadInto(&f.clusters, collections.Clusters), loadInto(&f.machines, collections.Machines),
		loadInto(&f.shares, collections.Shares), loadInto(&f.patches, collections.Patches),
	} {
		if err := load(ctx, api); err != nil {
			return nil, err
		}
	}

	sortByName(f.teams)
	sortByName(f.networks)
	sortByName(f.clusters)
	slices.SortStableFunc(f.intents, func(a, b intentRecord) int { return strings.Compare(a.Created, b.Created) })
	slices.SortStableFunc(f.patches, func(a, b patch) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Role, b.Role)) })
	slices.SortStableFunc(f.machines, func(a, b machine) int {
		return cmp.Or(strings.Compare(a.Role, b.Role), strings.Compare(a.label(), b.label()))
	})

	return f, nil
}

func loadInto[T client.Listable](records *[]T, collection string) func(context.Context, *client.Client) error {
	return func(ctx context.Context, api *client.Client) (err error) {
		if *records, err = client.List[T](ctx, api, collection, ""); err != nil {
			return fmt.Errorf("read the %s: %w", collection, err)
		}

		return nil
	}
}

func sortByName[T hasOwner](records []T) {
	slices.SortStableFunc(records, func(a, b T) int {
		return strings.Compare(strings.ToLower(a.base().Name), strings.ToLower(b.base().Name))
	})
}

func (f *Fleet) membersOf(clusterID string) []machine {
	return filter(f.machines, func(m machine) bool { return clusterID != "" && m.Cluster == clusterID })
}

func (f *Fleet) intentsOf(clusterID string) []intentRecord {
	return filter(f.intents, func(r intentRecord) bool { return r.Cluster == clusterID })
}

func (f *Fleet) patchesOf(clusterID string) []patch {
	return filter(f.patches, func(p patch) bool { return p.Cluster == clusterID })
}

// sharesOf lists the shares of a network or cluster.
func (f *Fleet) sharesOf(id string) []share {
	return filter(f.shares, func(s share) bool { return id != "" && (s.Network == id || s.Cluster == id) })
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}

	return kept
}

// find returns the first match, or else the zero value.
func find[T any](items []T, matches func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}

	return item, false
}

func withName[T hasOwner](records []T, name string) []T {
	return filter(records, func(record T) bool { return sameName(record.base().Name, name) })
}

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }
