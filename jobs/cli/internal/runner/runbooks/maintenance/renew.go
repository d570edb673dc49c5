package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

const (
	actionRenew = "renew"
	argRoles    = "roles"
	defaultDays = 365
)

// RenewTalosconfig gives the server a fresh certificate with the roles of the one that it has.
func RenewTalosconfig() steps.Runbook {
	return steps.Runbook{Plan: planRenewal, Actions: map[string]steps.Action{actionRenew: renew}}
}

func planRenewal(ctx context.Context, job *steps.Execution, plan *intent.Plan) error {
	var params intent.RenewTalosconfigParams

	survey, err := look(ctx, job, &params)
	if err != nil {
		return err
	}

	roles := job.Cluster.CredentialRole
	if roles == "" {
		return errors.New("the server holds no talosconfig with a role, so there is none to renew: provide one instead")
	}

	step := steps.AtBoundary(steps.NewStep(actionRenew, intent.Node{}, "Have a certificate for %s issued, try it, and store it in the server", roles))
	step.Args = map[string]string{argRoles: roles}
	plan.Steps = append(plan.Steps, step)
	plan.Summary = fmt.Sprintf("Renew the server's talosconfig of %s for %d days", job.Cluster.Name, cmp.Or(params.Days, defaultDays))
	plan.WarnAs(intent.SecretsRemain, "Talos cannot revoke the old certificate, which stays valid until it expires. The runner's own talosconfig is not renewed.")

	client, _, err := job.OpenControlPlane(ctx, survey, "")
	if err != nil {
		return err
	}

	return client.Close()
}

// renew may run twice: a certificate that was issued and never stored is gone with its key.
func renew(ctx context.Context, job *steps.Execution, step intent.Step, _ intent.Node) error {
	var params intent.RenewTalosconfigParams

	survey, err := look(ctx, job, &params)
	if err != nil {
		return err
	}

	if step.Args[argRoles] != job.Cluster.CredentialRole {
		return steps.Void("the server's talosconfig has other roles by now")
	}

	client, issuer, err := job.OpenControlPlane(ctx, survey, "")
	if err != nil {
		return err
	}
	defer client.Close()

	credential, err := issue(ctx, client, strings.Split(job.Cluster.CredentialRole, ", "), cmp.Or(params.Days, defaultDays))
	if err != nil {
		return fmt.Errorf("have %s issue a talosconfig: %w", issuer.Label(), err)
	}

	trial := &steps.Execution{Briefing: job.Briefing, Options: job.Options, Credential: credential}
	if err := trial.CheckHost(ctx, issuer.PlanNode()); err != nil {
		return fmt.Errorf("the new talosconfig does not work, so the server keeps its old one: %w", err)
	}

	if err := job.Journal.StoreTalosconfig(ctx, credential.Marshal()); err != nil {
		return fmt.Errorf("store the talosconfig: %w", err)
	}

	job.Say(ctx, "The server's new certificate expires on %s", credential.NotAfter.UTC().Format(time.DateOnly))

	return nil
}

func issue(ctx context.Context, client *talosops.Client, roles []string, days int) (*talosx.Credential, error) {
	raw, err := client.NewTalosconfig(ctx, roles, time.Duration(days)*24*time.Hour)
	if err != nil {
		return nil, err
	}
	defer clear(raw)

	file, err := talosx.ParseTalosconfig(raw)
	if err != nil {
		return nil, err
	}

	return file.Credential("")
}
