package binary

import "path/filepath"

// Lab is a listening `talos-manager lab`, with what its lab.json says.
type Lab struct {
	*Process     `json:"-"`
	Networks     []string `json:"networks"`
	Clusters     []string `json:"clusters"`
	AllowTargets string   `json:"allow_targets"`
	// Talosconfig is the path of the file that has a context for each cluster.
	Talosconfig string `json:"-"`
}

// StartLab starts a lab in dir and waits until it listens. The caller stops it.
func (p Program) StartLab(dir string, flags ...string) (*Lab, error) {
	process, err := Start(p.Command(dir, append([]string{"lab", "--dir", dir}, flags...)...))
	if err != nil {
		return nil, err
	}
	lab := &Lab{Process: process, Talosconfig: filepath.Join(dir, "talosconfig")}
	if err := process.AwaitJSON(filepath.Join(dir, "lab.json"), lab); err != nil {
		process.Kill()
		return nil, err
	}
	return lab, nil
}
