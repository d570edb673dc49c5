package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"talos-manager/collections"
	"talos-manager/jobs/internal/versions"
)

const (
	talosReleaseFlag      = "talos-release-url"
	kubernetesReleaseFlag = "kubernetes-release-url"

	releaseTimeout = 15 * time.Second
	maxReleaseSize = 8 << 20
)

type updateOptions struct {
	enabled                 bool
	talosURL, kubernetesURL string
}

// releases are the newest versions. One that could not be learnt is empty.
type releases struct {
	Talos      string `json:"talos"`
	Kubernetes string `json:"kubernetes"`
}

func (o *updateOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.enabled, "updates", false, "also compare with the newest Talos and Kubernetes releases")
	flags.StringVar(&o.talosURL, talosReleaseFlag, "https://api.github.com/repos/siderolabs/talos/releases/latest", "where --updates learns the newest Talos")
	flags.StringVar(&o.kubernetesURL, kubernetesReleaseFlag, "https://dl.k8s.io/release/stable.txt", "where --updates learns the newest Kubernetes")
}

func (o *updateOptions) validate(flags *pflag.FlagSet) error {
	for _, name := range []string{talosReleaseFlag, kubernetesReleaseFlag} {
		if flags.Changed(name) && !o.enabled {
			return fmt.Errorf("--%s needs --updates", name)
		}
	}
	return nil
}

// compare adds a finding for each synced cluster that is behind.
func (o *updateOptions) compare(ctx context.Context, report *checkReport) {
	newest := func(product, url string) string {
		version, err := fetchRelease(ctx, url)
		if err != nil {
			report.incomplete(fmt.Sprintf("the newest %s release is unknown: %v", product, err))
		}
		return version
	}
	latest := releases{Talos: newest("Talos", o.talosURL), Kubernetes: newest("Kubernetes", o.kubernetesURL)}
	report.Latest = &latest

	for _, cluster := range report.Clusters {
		if !cluster.Synced {
			continue
		}
		report.addUpdate(cluster.Name, "Talos", cluster.TalosVersion, latest.Talos, "Read the release notes, and upgrade the cluster with Upgrade (an upgrade_talos intent).")

		remedy := "Read the release notes, and upgrade the cluster with Upgrade (an upgrade_kubernetes intent)."
		if versions.KubernetesOn(cluster.TalosVersion, latest.Kubernetes) == versions.Unsupported {
			remedy = "Upgrade Talos first: " + cluster.TalosVersion + " does not support it."
		}
		report.addUpdate(cluster.Name, "Kubernetes", cluster.KubernetesVersion, latest.Kubernetes, remedy)
	}
}

func (r *checkReport) addUpdate(cluster, product, running, latest, remedy string) {
	switch {
	case latest == "":
	case versions.Normal(running) == "":
		r.incomplete(fmt.Sprintf("%s: its version of %s is unknown, so it was not compared with %s", cluster, product, latest))
	case versions.Compare(running, latest) < 0:
		r.Findings = append(r.Findings, clusterFinding{Cluster: cluster, Finding: collections.Finding{
			Code: strings.ToLower(product) + "_update", Severity: collections.SeverityInfo,
			Message: fmt.Sprintf("%s %s is out, and the cluster runs %s.", product, latest, running), Remedy: remedy,
			Action: "upgrade_" + strings.ToLower(product),
		}})
	}
}

// fetchRelease reads a version from url: either the bare text, or a GitHub release's tag.
func fetchRelease(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: releaseTimeout}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReleaseSize))
	if err != nil {
		return "", fmt.Errorf("read %s: %w", request.URL.Redacted(), err)
	}

	var release struct {
		Tag string `json:"tag_name"`
	}
	_ = json.Unmarshal(body, &release) // if it is no JSON, it may be the version itself
	text := cmp.Or(release.Tag, string(body))
	// A bare number, such as an error code, would pass for a major version.
	if version := versions.Normal(text); version != "" && strings.Contains(text, ".") {
		return version, nil
	}
	return "", errors.New(request.URL.Redacted() + " names no version")
}
