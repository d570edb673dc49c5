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

// credentialFailures are caused by the credential, not by the network.
var credentialFailures = []talosx.Failure{talosx.WrongCA, talosx.Denied, talosx.Expired, talosx.NotYetValid}

// newTalosconfig is a talosconfig that is being saved for a cluster.
type newTalosconfig struct {
	service *jobs.Service
	cluster *collections.Cluster

	credential *talosx.Credential
	contact    jobs.Contact
	contactErr error
}

// read parses the file, and refuses one that can never work or that this cluster may not have.
func (t *newTalosconfig) read(app core.App, file []byte) error {
	config, err := talosx.ParseTalosconfig(file)
	if err != nil {
		return invalidTalosconfig(err)
	}
	if t.credential, err = t.chooseContext(config); err != nil {
		return err
	}
	if err := t.credential.ValidAt(time.Now()); err != nil {
		return invalidTalosconfig(err)
	}
	if err := t.checkCA(app); err != nil {
		return err
	}
	if err := t.service.Vault().Check(app); err != nil {
		return apierr.Invalid(collections.FieldTalosconfig, "The talosconfig cannot be stored: %s", err)
	}
	return t.fillAddresses(app)
}

func invalidTalosconfig(cause error) error {
	return apierr.Invalid(collections.FieldTalosconfig, "%s", cause)
}

// chooseContext takes the context that the request names. If it names none, a replacement prefers a
// context with the cluster's CA, then the stored context's name. The file's current context
// comes last, since it is only the one that its owner used most recently.
func (t *newTalosconfig) chooseContext(config *talosx.Talosconfig) (*talosx.Credential, error) {
	name := strings.TrimSpace(t.cluster.GetString(collections.FieldContext))
	if !slices.Contains(config.Contexts(), name) {
		if name != "" && t.given(collections.FieldContext) {
			return nil, apierr.Invalid(collections.FieldContext, "The talosconfig has no context of that name.")
		}
		name = ""
	}
	if name == "" || !t.given(collections.FieldContext) {
		name = cmp.Or(t.contextWithCA(config, name), name)
	}
	credential, err := config.Credential(name)
	if errors.Is(err, talosx.ErrChooseContext) {
		return nil, apierr.Invalid(collections.FieldContext, "%s", err)
	}
	if err != nil {
		return nil, invalidTalosconfig(err)
	}
	return credential, nil
}

// contextWithCA returns a context that has the cluster's CA, or "". It prefers one that is valid now.
func (t *newTalosconfig) contextWithCA(config *talosx.Talosconfig, preferred string) (expired string) {
	for _, name := range append([]string{preferred, config.Current()}, config.Contexts()...) {
		credential, err := config.Credential(name)
		if name == "" || err != nil || credential.CAFingerprint() != t.cluster.GetString(collections.FieldCAFingerprint) {
			continue
		}
		if credential.ValidAt(time.Now()) == nil {
			return name
		}
		expired = cmp.Or(expired, name)
	}
	return expired
}

// given reports whether this save includes the field, even with its stored value.
func (t *newTalosconfig) given(field string) bool {
	if request := savehook.RequestOf(t.cluster.Record); request != nil {
		_, sent := request.Body[field]
		return sent
	}
	return savehook.Changed(t.cluster.Record, field)
}

// checkCA allows one cluster record for each CA, and lets only the owner set the CA,
// because a sync assigns machines with the owner's rights.
func (t *newTalosconfig) checkCA(app core.App) error {
	fingerprint := t.credential.CAFingerprint()
	if fingerprint == t.cluster.GetString(collections.FieldCAFingerprint) {
		return nil
	}
	if !access.ByOwner(t.cluster.Record) {
		return apierr.Forbidden(collections.FieldTalosconfig,
			"This talosconfig is of a CA that the cluster does not have. Only its owner or an admin may set or change a cluster's CA.")
	}
	holders, err := app.FindAllRecords(collections.Clusters, dbx.HashExp{collections.FieldCAFingerprint: fingerprint})
	if err != nil || len(holders) == 0 {
		return err
	}
	return apierr.Invalid(collections.FieldTalosconfig, "This talosconfig's CA already belongs to %s. One CA has one cluster record.",
		access.Describe(holders[0], t.cluster.Record))
}

// testConnection contacts the cluster. A failure is recorded and does not stop the save,
// unless it shows that a replacement is worse than what it would replace.
func (t *newTalosconfig) testConnection(ctx context.Context, app core.App) error {
	if t.cluster.Site() != "" {
		return nil
	}
	if app.IsTransactional() {
		// There is one write connection, and every other writer would wait for the dialling.
		return apierr.Invalid(collections.FieldTalosconfig, "A talosconfig cannot be saved in a batch or a transaction: send it on its own.")
	}
	t.contact, t.contactErr = t.service.Contact(ctx, t.credential, t.cluster.Endpoints())
	if t.contactErr != nil && t.cluster.GetBool(collections.FieldHasTalosconfig) &&
		slices.Contains(credentialFailures, talosx.FailureOf(t.contactErr)) {
		return apierr.Invalid(collections.FieldTalosconfig,
			"The new talosconfig does not work, so the stored one was kept (clear that first to replace it regardless): %s", t.contactErr)
	}
	return nil
}

// setCredentialFields writes the credential's public details and the result of the connection test.
func (t *newTalosconfig) setCredentialFields() {
	cluster, credential := t.cluster, t.credential
	cluster.Set(collections.FieldHasTalosconfig, true)
	cluster.Set(collections.FieldContext, credential.Context)
	cluster.Set(collections.FieldCredentialExpires, credential.NotAfter)
	cluster.Set(collections.FieldCredentialRole, role(credential))
	cluster.Set(collections.FieldCAFingerprint, credential.CAFingerprint())
	cluster.Set(collections.FieldCAKeyID, credential.CAKeyID())

	cluster.Set(collections.FieldConnectionError, "")
	if t.contactErr != nil {
		cluster.Set(collections.FieldConnectionError, strings.TrimSuffix(t.contactErr.Error()+". "+credential.Notice, ". "))
	}
	if t.contact.TalosVersion != "" {
		cluster.Set(collections.FieldTalosVersion, t.contact.TalosVersion)
	}
	if cluster.GetString(collections.FieldKubernetesEndpoint) == "" {
		cluster.Set(collections.FieldKubernetesEndpoint, t.contact.KubernetesEndpoint)
	}
}

func role(credential *talosx.Credential) string { return strings.Join(credential.Roles, ", ") }
