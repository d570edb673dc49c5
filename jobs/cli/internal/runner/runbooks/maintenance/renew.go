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

func planRenewal(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	var params intent.RenewTalosconfigParams

	survey, err := paramsAndSurvey(ctx, exec, &params)
	if err != nil {
		return err
	}

	roles := exec.Cluster.CredentialRole
	if roles == "" {
		return errors.New("the server holds no talosconfig with a role, so there is none to renew: provide one instead")
	}

	step := steps.AtBoundary(steps.NewStep(actionRenew, intent.Node{}, "Have a certificate for %s issued, try it, and store it in the server", roles))
	step.Args = map[string]string{argRoles: roles}
	plan.Steps = append(plan.Steps, step)
	plan.Summary = fmt.Sprintf("Renew the server's talosconfig of %s for %d days", exec.Cluster.Name, cmp.Or(params.Days, defaultDays))
	plan.WarnAs(intent.SecretsRemain, "Talos cannot revoke the old certificate, which stays valid until it expires. The runner's own talosconfig is not renewed.")

	client, _, err := exec.OpenControlPlane(ctx, survey, "")
	if err != nil {
		return err
	}

	return client.Close()
}

// renew is safe to repeat: a certificate that was issued but never stored is useless without its key.
func renew(ctx context.Context, exec *steps.Execution, step intent.Step, _ intent.Node) error {
	var params intent.RenewTalosconfigParams

	survey, err := paramsAndSurvey(ctx, exec, &params)
	if err != nil {
		return err
	}

	if step.Args[argRoles] != exec.Cluster.CredentialRole {
		return steps.PlanOutdated("the server's talosconfig has other roles by now")
	}

	client, issuer, err := exec.OpenControlPlane(ctx, survey, "")
	if err != nil {
		return err
	}
	defer client.Close()

	credential, err := issue(ctx, client, strings.Split(exec.Cluster.CredentialRole, ", "), cmp.Or(params.Days, defaultDays))
	if err != nil {
		return fmt.Errorf("have %s issue a talosconfig: %w", issuer.Label(), err)
	}

	probe := &steps.Execution{Briefing: exec.Briefing, Options: exec.Options, Credential: credential}
	if err := probe.CheckHost(ctx, issuer.PlanNode()); err != nil {
		return fmt.Errorf("the new talosconfig does not work, so the server keeps its old one: %w", err)
	}

	if err := exec.Journal.StoreTalosconfig(ctx, credential.Marshal()); err != nil {
		return fmt.Errorf("store the talosconfig: %w", err)
	}

	exec.Say(ctx, "The server's new certificate expires on %s", credential.NotAfter.UTC().Format(time.DateOnly))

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
