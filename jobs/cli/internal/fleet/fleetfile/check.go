package fleetfile

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"talos-manager/collections"
)

// The server's limits, in characters.
const maxName, maxDescription = 100, 20_000

var emailPattern = regexp.MustCompile(`^[^@\s,;<>]+@[^@\s,;<>]+$`)

// seen has the line on which each thing that must be unique first stood.
type seen map[any]int

func (r *reader) once(before seen, key any, at Place, what string) {
	if line, repeated := before[key]; repeated {
		r.fail(at, "%s is listed twice, first on line %d", what, line)
	} else {
		before[key] = at.Line()
	}
}

func (r *reader) checkFile(file *File) {
	if file.Version != Version {
		r.fail(file.at("version"), "this program reads version %d of the format, not %d", Version, file.Version)
	}

	teams := seen{}
	for _, team := range file.Teams {
		r.checkName(team.Place, team.Name, teams, team.Name)
		r.checkEmails(team.at("members"), team.Members)
	}
	networks := seen{}
	for _, network := range file.Networks {
		r.checkName(network.Place, network.Name, networks, strings.ToLower(network.Name))
		r.checkNetwork(network)
	}
	clusters := seen{}
	for i, cluster := range file.Clusters {
		r.checkName(cluster.Place, cluster.Name, clusters, strings.ToLower(cluster.Name))
		r.checkCluster(&file.Clusters[i])
	}
}

func (r *reader) checkName(entry Place, name string, before seen, key any) {
	if name == "" {
		r.lacks(entry, "a name", "name")

		return
	}
	r.checkLength(entry.at("name"), &name, maxName)
	r.once(before, key, entry.at("name"), shown(name))
}

func (r *reader) checkLength(at Place, text *string, limit int) {
	if text != nil && utf8.RuneCountInString(*text) > limit {
		r.fail(at, "is longer than %d characters", limit)
	}
}

// checkShape lets an empty value pass.
func (r *reader) checkShape(at Place, text *string, pattern *regexp.Regexp, want string) {
	if text != nil && *text != "" && !pattern.MatchString(*text) {
		r.fail(at, "must be %s, not %.70q", want, *text)
	}
}

func (r *reader) checkEmails(list Place, emails []string) {
	before := seen{}
	for i, email := range emails {
		if !emailPattern.MatchString(email) {
			r.fail(list.item(i), "must be one email address, not %.60q", email)
		}
		r.once(before, strings.ToLower(email), list.item(i), email)
	}
}

func (r *reader) checkNetwork(network Network) {
	if network.CIDR != nil {
		if prefix, err := collections.ParseCIDR(*network.CIDR); err != nil {
			r.fail(network.at("cidr"), "%s", err)
		} else {
			*network.CIDR = prefix.String()
		}
	}
	if port := network.Port; port != nil && (*port < 1 || *port > 65535) {
		r.fail(network.at("port"), "must be from 1 to 65535, not %d", *port)
	}
	r.checkLength(network.at("site"), network.Site, maxName)
	r.checkLength(network.at("description"), network.Description, maxDescription)
	r.checkShares(network.Shares)
}

func (r *reader) checkShares(shares []Share) {
	before := seen{}
	for i := range shares {
		share := &shares[i]
		switch {
		case share.User == "" && share.Team == "":
			r.lacks(share.Place, "a user or a team", "user", "team")
		case share.User != "" && share.Team != "":
			r.fail(share.Place, "a share is for a user or for a team, not for both")
		default:
			r.once(before, [2]string{strings.ToLower(share.User), share.Team}, share.Place, shown(share.User+share.Team))
		}
		if share.Level == "" {
			r.lacks(share.Place, "a level: viewer or editor", "level")
		}
		r.checkShape(share.at("user"), &share.User, emailPattern, "one email address")
		r.choose(share.at("level"), &share.Level, collections.LevelViewer, collections.LevelEditor)
	}
}
