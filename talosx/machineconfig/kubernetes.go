package machineconfig

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.yaml.in/yaml/v3"
)

// Component is a part of Kubernetes whose image a config names.
type Component string

// The components. Only control planes configure any but the kubelet.
const (
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
	Proxy             Component = "kube-proxy"
	Kubelet           Component = "kubelet"
)

// componentPlace is where a component is set up: in the v1alpha1 document, or from Talos 1.14 on in one of its own kind.
type componentPlace struct{ kind, imagePath, disabledPath, repository string }

var componentPlaces = map[Component]componentPlace{
	APIServer: {"KubeAPIServerConfig", "cluster.apiServer.image", "", constants.KubernetesAPIServerImage},
	ControllerManager: {
		"KubeControllerManagerConfig", "cluster.controllerManager.image",
		"machine.controlPlane.controllerManager.disabled", constants.KubernetesControllerManagerImage,
	},
	Scheduler: {"KubeSchedulerConfig", "cluster.scheduler.image", "machine.controlPlane.scheduler.disabled", constants.KubernetesSchedulerImage},
	Proxy:     {"KubeProxyConfig", "cluster.proxy.image", "cluster.proxy.disabled", constants.KubeProxyImage},
	Kubelet:   {"KubeletConfig", "machine.kubelet.image", "", constants.KubeletImage},
}

// ComponentSetting is what a config says about a component.
type ComponentSetting struct {
	// Image is empty if the config leaves it to the default of the node's Talos.
	Image    string
	Disabled bool
}

// ReadComponent returns a component's setting.
func ReadComponent(config []byte, component Component) (ComponentSetting, error) {
	docs, place, err := parseFor(config, component)
	if err != nil {
		return ComponentSetting{}, err
	}

	if own := docs.find(place.kind, ""); own != nil {
		return ComponentSetting{Image: text(own.root, "image"), Disabled: isFlag(get(own.root, "enabled"), false)}, nil
	}

	return ComponentSetting{Image: text(docs.main(), place.imagePath), Disabled: isFlag(get(docs.main(), place.disabledPath), true)}, nil
}

// SetComponentVersion returns config with a component at version, and the image that this gives it.
// The image keeps its repository and the kubelet's flavour.
func SetComponentVersion(config []byte, component Component, version string) (changed []byte, image string, err error) {
	if !isRelease(version) {
		return nil, "", fmt.Errorf("the Kubernetes version %q is not one like v1.35.2", version)
	}

	docs, place, err := parseFor(config, component)
	if err != nil {
		return nil, "", err
	}

	root, path := docs.imagePlace(place)
	image = retag(cmp.Or(text(root, path), place.repository), version)
	set(root, path, scalar(image))
	changed, err = docs.bytes()

	return changed, image, err
}

// SetsComponentImage reports whether a patch names the image of any component. One that cannot be read names none.
func SetsComponentImage(patch string) bool {
	docs, err := parse(patch)
	if err != nil {
		return false
	}

	for _, place := range componentPlaces {
		if text(docs.imagePlace(place)) != "" {
			return true
		}
	}

	return false
}

// ImageVersion is the tag of a component's image without the kubelet's flavour, or "" if it has none.
func ImageVersion(image string) string {
	if strings.HasPrefix(image, "sha256:") {
		return ""
	}

	_, tag := splitImage(image)

	return flavourPattern.ReplaceAllString(tag, "")
}

func parseFor(config []byte, component Component) (documents, componentPlace, error) {
	place, known := componentPlaces[component]
	if !known {
		return nil, place, fmt.Errorf("%q is not a component of Kubernetes", component)
	}

	docs, err := parseConfig(config)

	return docs, place, err
}

func (docs documents) imagePlace(place componentPlace) (root *yaml.Node, path string) {
	if own := docs.find(place.kind, ""); own != nil {
		return own.root, "image"
	}

	return docs.main(), place.imagePath
}

// isFlag reports whether node is written out as the boolean wanted.
func isFlag(node *yaml.Node, wanted bool) bool {
	var value bool

	return !isNull(node) && node.Decode(&value) == nil && value == wanted
}
