// Package releases looks up the newest Talos and Kubernetes releases for `check --updates`,
// in the command's process, and compares clusters with them.
package releases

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
	talosURLFlag      = "talos-release-url"
	kubernetesURLFlag = "kubernetes-release-url"

	fetchTimeout = 15 * time.Second
	maxReplySize = 8 << 20
)

// Options holds --updates and the flags that go with it.
type Options struct {
	Enabled                 bool
	talosURL, kubernetesURL string
}

// AddFlags adds the flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Enabled, "updates", false, "also compare with the newest Talos and Kubernetes releases")
	flags.StringVar(&o.talosURL, talosURLFlag, "https://api.github.com/repos/siderolabs/talos/releases/latest", "URL from which --updates reads the newest Talos version")
	flags.StringVar(&o.kubernetesURL, kubernetesURLFlag, "https://dl.k8s.io/release/stable.txt", "URL from which --updates reads the newest Kubernetes version")
}

// Validate refuses a URL flag without --updates.
func (o *Options) Validate(flags *pflag.FlagSet) error {
	for _, name := range []string{talosURLFlag, kubernetesURLFlag} {
		if flags.Changed(name) && !o.Enabled {
			return fmt.Errorf("--%s needs --updates", name)
		}
	}
	return nil
}

// Latest has the newest versions. One that could not be fetched is empty.
type Latest struct {
	Talos      string `json:"talos"`
	Kubernetes string `json:"kubernetes"`
}

// Fetch looks up the newest versions, and gives the reason for each that stays unknown.
func (o *Options) Fetch(ctx context.Context) (latest Latest, unknown []string) {
	newest := func(product, url string) string {
		version, err := fetchRelease(ctx, url)
		if err != nil {
			unknown = append(unknown, fmt.Sprintf("the newest %s release is unknown: %v", product, err))
		}
		return version
	}
	latest = Latest{Talos: newest("Talos", o.talosURL), Kubernetes: newest("Kubernetes", o.kubernetesURL)}
	return latest, unknown
}

// Compare returns a finding for each of a cluster's versions that is behind, and a reason for each that is unknown.
func (l Latest) Compare(talos, kubernetes string) (findings []collections.Finding, unknown []string) {
	behind := func(product, running, latest string) (message string, ok bool) {
		if latest != "" && versions.Normal(running) == "" {
			unknown = append(unknown, fmt.Sprintf("its version of %s is unknown, so it was not compared with %s", product, latest))
			return "", false
		}
		return fmt.Sprintf("%s %s is out, and the cluster runs %s.", product, latest, running), versions.Compare(running, latest) < 0
	}
	if message, ok := behind("Talos", talos, l.Talos); ok {
		findings = append(findings, collections.FindingTalosUpdate.New("", message))
	}
	if message, ok := behind("Kubernetes", kubernetes, l.Kubernetes); ok {
		finding := collections.FindingKubernetesUpdate.New("", message)
		if versions.KubernetesOn(talos, l.Kubernetes) == versions.Unsupported {
			finding.Remedy = "Upgrade Talos first: " + talos + " does not support it."
		}
		findings = append(findings, finding)
	}
	return findings, unknown
}

// fetchRelease reads a version from url: either the bare text, or a GitHub release's tag.
func fetchRelease(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: fetchTimeout}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize))
	if err != nil {
		return "", fmt.Errorf("read %s: %w", request.URL.Redacted(), err)
	}

	var release struct {
		Tag string `json:"tag_name"`
	}
	_ = json.Unmarshal(body, &release) // A reply that is not JSON may be the version itself.
	text := cmp.Or(release.Tag, string(body))
	// A bare number, such as an error code, would pass for a major version.
	if version := versions.Normal(text); version != "" && strings.Contains(text, ".") {
		return version, nil
	}
	return "", errors.New(request.URL.Redacted() + " names no version")
}
