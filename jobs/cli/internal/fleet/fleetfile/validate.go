package fleetfile

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// The server's limits, in characters.
const maxName, maxDescription = 100, 20_000

var emailPattern = regexp.MustCompile(`^[^@\s,;<>]+@[^@\s,;<>]+$`)

// Validate checks a File that was built in code, as Read checks one that it has decoded. It gives each entry its Place,
// and puts ranges, addresses, UUIDs, roles and levels into the server's spelling. It reads no patch file.
func (f *File) Validate() error {
	v := validator{newErrorList()}
	v.checkFile(f)

	return v.join(f.Place)
}

// validator checks the values of a File. It knows nothing of YAML.
type validator struct{ *errorList }

// seen has the first place of each value that must be unique.
type seen map[any]Place

func (v validator) checkUnique(before seen, key any, at Place, what string) {
	if first, repeated := before[key]; repeated {
		v.fail(at, "%s is listed twice, first %s", what, first.Where())
	} else {
		before[key] = at
	}
}

func (v validator) checkFile(file *File) {
	if file.Version != Version {
		v.fail(file.at("version"), "this program reads version %d of the format, not %d", Version, file.Version)
	}

	teams, networks, clusters := seen{}, seen{}, seen{}
	for i := range file.Teams {
		team := &file.Teams[i]
		team.Place = file.at("teams").item(i)
		v.checkName(team.Place, team.Name, teams, team.Name)
		v.checkEmails(team.at("members"), team.Members)
	}
	for i := range file.Networks {
		network := &file.Networks[i]
		network.Place = file.at("networks").item(i)
		v.checkName(network.Place, network.Name, networks, strings.ToLower(network.Name))
		v.checkNetwork(network)
	}
	for i := range file.Clusters {
		cluster := &file.Clusters[i]
		cluster.Place = file.at("clusters").item(i)
		v.checkName(cluster.Place, cluster.Name, clusters, strings.ToLower(cluster.Name))
		v.checkCluster(cluster)
	}
}

func (v validator) checkName(entry Place, name string, before seen, key any) {
	if name == "" {
		v.failMissing(entry, "a name", "name")

		return
	}
	v.checkLength(entry.at("name"), &name, maxName)
	v.checkUnique(before, key, entry.at("name"), printable(name))
}

func (v validator) checkLength(at Place, text *string, limit int) {
	if text != nil && utf8.RuneCountInString(*text) > limit {
		v.fail(at, "is longer than %d characters", limit)
	}
}

// checkWith applies one of the server's own checks, and reports its error under the file's name for the field.
func (v validator) checkWith(at Place, text *string, check func(string) error) {
	if text == nil {
		return
	}
	err := check(*text)
	if invalid, ok := errors.AsType[*intent.ParamError](err); ok {
		v.fail(at, "%s", invalid.Problem)
	} else if err != nil {
		v.fail(at, "%s", err)
	}
}

func (v validator) checkEmail(at Place, email string) {
	if !emailPattern.MatchString(email) {
		v.fail(at, "must be one email address, not %.60q", email)
	}
}

func (v validator) checkEmails(list Place, emails []string) {
	before := seen{}
	for i, email := range emails {
		v.checkEmail(list.item(i), email)
		v.checkUnique(before, strings.ToLower(email), list.item(i), email)
	}
}

func (v validator) checkNetwork(network *Network) {
	if network.CIDR != nil {
		if prefix, err := collections.ParseCIDR(*network.CIDR); err != nil {
			v.fail(network.at("cidr"), "%s", err)
		} else {
			network.CIDR = new(prefix.String())
		}
	}
	if port := network.Port; port != nil && (*port < 1 || *port > 65535) {
		v.fail(network.at("port"), "must be from 1 to 65535, not %d", *port)
	}
	v.checkLength(network.at("site"), network.Site, maxName)
	v.checkLength(network.at("description"), network.Description, maxDescription)
	v.checkShares(network.at("shares"), network.Shares)
}

func (v validator) checkShares(list Place, shares []Share) {
	before := seen{}
	for i := range shares {
		share := &shares[i]
		share.Place = list.item(i)
		switch {
		case share.User == "" && share.Team == "":
			v.failMissing(share.Place, "a user or a team", "user", "team")
		case share.User != "" && share.Team != "":
			v.fail(share.Place, "a share is for a user or for a team, not for both")
		default:
			v.checkUnique(before, [2]string{strings.ToLower(share.User), share.Team}, share.Place, printable(share.User+share.Team))
		}
		if share.Level == "" {
			v.failMissing(share.Place, "a level: viewer or editor", "level")
		}
		if share.User != "" {
			v.checkEmail(share.at("user"), share.User)
		}
		v.checkChoice(share.at("level"), &share.Level, collections.LevelViewer, collections.LevelEditor)
	}
}
