package onboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/jobs"
	"talos-manager/talosx"
)

// rejections say that the credential is at fault, not the way to the cluster.
var rejections = []talosx.Failure{talosx.WrongCA, talosx.Denied, talosx.Expired, talosx.NotYetValid}

// intake is one talosconfig on its way into a cluster.
type intake struct {
	service *jobs.Service
	cluster *collections.Cluster

	credential *talosx.Credential
	contact    jobs.Contact
	contactErr error
}

// read refuses a file that can never work or that may not be stored here.
func (in *intake) read(app core.App, file []byte) error {
	config, err := talosx.ParseTalosconfig(file)
	if err != nil {
		return unusable(err)
	}
	if in.credential, err = in.choose(config); err != nil {
		return err
	}
	if err := in.credential.ValidAt(time.Now()); err != nil {
		return unusable(err)
	}
	if err := in.checkCA(app); err != nil {
		return err
	}
	if err := in.service.Vault().Check(app); err != nil {
		return apierr.Invalid(collections.FieldTalosconfig, "The talosconfig cannot be stored: %s", err)
	}
	return in.fillAddresses(app)
}

func unusable(cause error) error { return apierr.Invalid(collections.FieldTalosconfig, "%s", cause) }

// choose takes the context that was asked for. A replacement that asks for none
// stays with the cluster's CA, or else its context's name, if the file has it:
// the current one of a file with many is whichever its owner used last.
func (in *intake) choose(config *talosx.Talosconfig) (*talosx.Credential, error) {
	name := strings.TrimSpace(in.cluster.GetString(collections.FieldContext))
	if !slices.Contains(config.Contexts(), name) {
		if name != "" && in.given(collections.FieldContext) {
			return nil, apierr.Invalid(collections.FieldContext, "The talosconfig has no context of that name.")
		}
		name = ""
	}
	if name == "" || !in.given(collections.FieldContext) {
		name = cmp.Or(in.contextWithCA(config, name), name)
	}
	credential, err := config.Credential(name)
	if errors.Is(err, talosx.ErrChooseContext) {
		return nil, apierr.Invalid(collections.FieldContext, "%s", err)
	}
	if err != nil {
		return nil, unusable(err)
	}
	return credential, nil
}

// contextWithCA names a context of the cluster's CA, or none. Those that work come first.
func (in *intake) contextWithCA(config *talosx.Talosconfig, preferred string) (expired string) {
	for _, name := range append([]string{preferred, config.Current()}, config.Contexts()...) {
		credential, err := config.Credential(name)
		if name == "" || err != nil || credential.CAFingerprint() != in.cluster.GetString(collections.FieldCAFingerprint) {
			continue
		}
		if credential.ValidAt(time.Now()) == nil {
			return name
		}
		expired = cmp.Or(expired, name)
	}
	return expired
}

// given reports whether this save states the field, be it with its stored value.
func (in *intake) given(field string) bool {
	if request := savehook.RequestOf(in.cluster.Record); request != nil {
		_, sent := request.Body[field]
		return sent
	}
	return savehook.Changed(in.cluster.Record, field)
}

// checkCA holds that one CA has one cluster record, and that only the owner
// says which CA that is: a cluster's word claims machines in the owner's name.
func (in *intake) checkCA(app core.App) error {
	fingerprint := in.credential.CAFingerprint()
	if fingerprint == in.cluster.GetString(collections.FieldCAFingerprint) {
		return nil
	}
	if !access.ByOwner(in.cluster.Record) {
		return apierr.Forbidden(collections.FieldTalosconfig,
			"This talosconfig is of a CA that the cluster does not have. Only its owner or an admin may set or change a cluster's CA.")
	}
	holders, err := app.FindAllRecords(collections.Clusters, dbx.HashExp{collections.FieldCAFingerprint: fingerprint})
	if err != nil || len(holders) == 0 {
		return err
	}
	return apierr.Invalid(collections.FieldTalosconfig, "This talosconfig's CA already belongs to %s. One CA has one cluster record.",
		access.Describe(holders[0], in.cluster.Record))
}

// try contacts the cluster. A failure is recorded and does not stop the save,
// unless it shows that a replacement is worse than what it would replace.
func (in *intake) try(ctx context.Context, app core.App) error {
	if in.cluster.Site() != "" {
		return nil
	}
	if app.IsTransactional() {
		// There is one write connection, and every other writer would wait for the dialling.
		return apierr.Invalid(collections.FieldTalosconfig, "A talosconfig cannot be saved in a batch or a transaction: send it on its own.")
	}
	in.contact, in.contactErr = in.service.Contact(ctx, in.credential, in.cluster.Endpoints())
	if in.contactErr != nil && in.cluster.GetBool(collections.FieldHasTalosconfig) &&
		slices.Contains(rejections, talosx.FailureOf(in.contactErr)) {
		return apierr.Invalid(collections.FieldTalosconfig,
			"The new talosconfig does not work, so the stored one was kept (clear that first to replace it regardless): %s", in.contactErr)
	}
	return nil
}

// describe writes what may be known of the credential, and what trying it showed.
func (in *intake) describe() {
	cluster, credential := in.cluster, in.credential
	cluster.Set(collections.FieldHasTalosconfig, true)
	cluster.Set(collections.FieldContext, credential.Context)
	cluster.Set(collections.FieldCredentialExpires, credential.NotAfter)
	cluster.Set(collections.FieldCredentialRole, role(credential))
	cluster.Set(collections.FieldCAFingerprint, credential.CAFingerprint())
	cluster.Set(collections.FieldCAKeyID, credential.CAKeyID())

	cluster.Set(collections.FieldConnectionError, "")
	if in.contactErr != nil {
		cluster.Set(collections.FieldConnectionError, strings.TrimSuffix(in.contactErr.Error()+". "+credential.Notice, ". "))
	}
	if in.contact.TalosVersion != "" {
		cluster.Set(collections.FieldTalosVersion, in.contact.TalosVersion)
	}
	if cluster.GetString(collections.FieldKubernetesEndpoint) == "" {
		cluster.Set(collections.FieldKubernetesEndpoint, in.contact.KubernetesEndpoint)
	}
}

func role(credential *talosx.Credential) string { return strings.Join(credential.Roles, ", ") }
