package preflight

import (
	"regexp"
	"slices"
	"strings"

	"talos-manager/collections/intent"
)

// placeholderForms are what other tools fill in before a config reaches Talos. Kubernetes's own $(VAR) is not among them.
var placeholderForms = []struct {
	name    string
	pattern *regexp.Regexp
	// evenInContent marks a form that stands for a whole file, and so is never meant for the file's reader.
	evenInContent bool
}{
	{"a SOPS value, ENC[…]", regexp.MustCompile(`^ENC\[.*\]\s*$`), true},
	{"a 1Password reference, op://…", regexp.MustCompile(`^op://[^\n]+\s*$`), true},
	{"a SOPS value, ENC[…]", regexp.MustCompile(`\bENC\[[^\]]*\]`), false},
	{"a 1Password reference, op://…", regexp.MustCompile(`(^|[\s="'])op://`), false},
	{"a vals reference, ref+…://", regexp.MustCompile(`(^|[\s="'])(secret)?ref\+[a-z0-9]+://`), false},
	{"a variable, ${…}", regexp.MustCompile(`\$\{[A-Za-z_][^}]*\}`), false},
	{"a variable, $NAME", regexp.MustCompile(`(^|=)\$[A-Z][A-Z0-9]*(_[A-Z0-9]+)+$`), false},
	{"a template, {{ … }}", regexp.MustCompile(`\{\{.*\}\}|<no value>`), false},
}

var (
	// contentPaths hold a manifest, a file or a command, whose own reader may fill placeholders in.
	contentPaths = []string{
		"machine.files.content", "machine.pods", "machine.udev.rules", "cluster.inlineManifests.contents", "ExtensionServiceConfig:configFiles.content",
		"EtcFileConfig:contents", "CRICustomizationConfig:content", "KubeInlineManifestConfig:manifest", "KubeStaticPodConfig:pod",
		"UdevRulesConfig:rules", "ContainerConfig:args", "ContainerConfig:entrypoint",
	}

	// talosVariable is what Talos itself fills in, in the URL of talos.config=.
	talosVariable = regexp.MustCompile(`(?i)\$\{(uuid|serial|mac|hostname|code)\}`)
)

type placeholder struct{ path, form, text string }

// checkPlaceholders names where a placeholder is and its form. The text around it may be a secret.
func checkPlaceholders(s *parsedNode, all cluster) []issue {
	found := placeholdersIn(s.next)
	if len(found) == 0 {
		return nil
	}

	known := placeholdersIn(s.running)

	if s.joins() {
		for _, member := range all {
			known = append(known, placeholdersIn(member.running)...)
		}
	}

	var issues []issue

	for _, p := range found {
		if !slices.Contains(known, p) {
			issues = append(issues, block(intent.UnfilledPlaceholder, "%s holds %s, which nothing has filled in, so the node would use it literally. "+
				"Write the value, or ${secret:NAME} for a file of the runner's.", displayPath(p.path), p.form))
		}
	}

	return issues
}

func placeholdersIn(c config) []placeholder {
	var found []placeholder

	for _, doc := range c {
		root := doc.kind()
		if root != "" {
			root += ":"
		}

		doc.walk(root, func(path, text string) {
			if form := placeholderForm(path, text); form != "" {
				found = append(found, placeholder{path, form, text})
			}
		})
	}

	return found
}

func placeholderForm(path, text string) string {
	isContent := slices.ContainsFunc(contentPaths, func(content string) bool { return path == content || strings.HasPrefix(path, content+".") })

	if path == kernelArgsPath && strings.HasPrefix(text, "talos.config=") {
		text = talosVariable.ReplaceAllString(text, "")
	}

	for _, form := range placeholderForms {
		if (form.evenInContent || !isContent) && form.pattern.MatchString(text) {
			return form.name
		}
	}

	return ""
}
