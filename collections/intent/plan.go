package intent

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
)

// Plan is what a runner means to do, worked out with reads only. It holds no secret.
type Plan struct {
	// Hash is what an approval is bound to. See Sum.
	Hash    string `json:"hash"`
	Summary string `json:"summary"`

	Nodes  []Node  `json:"nodes"`
	Steps  []Step  `json:"steps"`
	Images []Image `json:"images"`
	Diffs  []Diff  `json:"diffs"`

	// Warnings are the messages of Notices, for clients that know no codes.
	Warnings []string `json:"warnings"`
	Notices  []Notice `json:"notices,omitempty"`
	// Blockers keep the plan from being approved or started.
	Blockers []Blocker `json:"blockers"`
	// Accept are the codes that the request accepts. Raise turns their blockers into warnings.
	Accept []Code `json:"accept,omitempty"`
}

// Notice is a warning with its code.
type Notice struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Machine string `json:"machine,omitempty"`
	// Acceptable means that a request may name Code in params.accept. Accepted means that this one does.
	Acceptable bool `json:"acceptable,omitempty"`
	Accepted   bool `json:"accepted,omitempty"`
}

// Node is a host that the plan touches.
type Node struct {
	Machine  string     `json:"machine"`
	Hostname string     `json:"hostname"`
	Address  netip.Addr `json:"address"`
	UUID     string     `json:"uuid"`
	Serial   string     `json:"serial"`
	MACs     []string   `json:"macs"`
	Role     string     `json:"role"`
	// Disk is the one that Talos is, or will be, installed on.
	Disk           string `json:"disk"`
	KubernetesName string `json:"kubernetes_name"`
	TalosVersion   string `json:"talos_version"`
}

// Label names the node for people.
func (n Node) Label() string {
	if n.Hostname != "" {
		return n.Hostname
	}

	return n.Address.String()
}

// The actions of steps, and the notes, that the server reads too. All others are the runner's alone.
const (
	// ActionGate checks the cluster's health just before the step that follows it.
	ActionGate = "gate"
	// ActionVerify is, in a Talos upgrade, the step that confirms a node's new version.
	ActionVerify = "verify"
	// NoteAddress, followed by a machine's id, is the note of the address at which the runner last found it.
	NoteAddress = "address:"
)

// Step is one thing that the runner does. Doing it twice changes nothing twice.
type Step struct {
	// ID is unique in the plan.
	ID      string            `json:"id"`
	Title   string            `json:"title"`
	Action  string            `json:"action"`
	Machine string            `json:"machine"`
	Args    map[string]string `json:"args,omitempty"`
	// Boundary means that no node is half done before this step, so a pause or a cancellation can take effect.
	Boundary bool `json:"boundary"`
}

// Image is one that a node will be told to run.
type Image struct {
	Machine string `json:"machine"`
	Image   string `json:"image"`
}

// Diff is the change to one node's config.
type Diff struct {
	Machine string `json:"machine"`
	// Against says what the config is compared with.
	Against string `json:"against"`
	// Text is a unified diff with secrets masked.
	Text string `json:"text"`
	// Digest is a hash of the whole new config, so that a change to a masked secret counts too.
	Digest string `json:"digest"`
	// Reboot is "yes", "no" or "unknown", and is empty where it does not apply.
	Reboot string `json:"reboot"`
}

// Blocker is why a plan cannot be carried out. With a Param it is a question,
// which a new intent with that parameter answers.
type Blocker struct {
	Code Code `json:"code,omitempty"`
	// Acceptable means that a request which names Code in params.accept is not blocked by this.
	Acceptable bool `json:"acceptable,omitempty"`

	Message string   `json:"message"`
	Param   string   `json:"param,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
	// Machine is the one that the blocker is about, if it is about one.
	Machine string `json:"machine,omitempty"`
}

// Choice is one answer to a blocker's question.
type Choice struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

// Sum is the hash of the plan's nodes, steps, images and diffs. Their order and
// the warnings do not count, so a new etcd leader or a moved pod voids no approval.
func (p *Plan) Sum() string {
	var facts []string

	add := func(kind string, fact any) {
		encoded, _ := json.Marshal(fact) // plain data always encodes
		facts = append(facts, kind+string(encoded))
	}

	for _, node := range p.Nodes {
		node.MACs = append([]string{}, node.MACs...)
		add("node", node)
	}

	for _, step := range p.Steps {
		step.Title = ""
		add("step", step)
	}

	for _, image := range p.Images {
		add("image", image)
	}

	for _, diff := range p.Diffs {
		add("diff", diff)
	}

	slices.Sort(facts)

	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(facts)

	return hex.EncodeToString(hash.Sum(nil))
}

// Raise adds a blocker. One that the request accepts becomes a warning which says so.
func (p *Plan) Raise(blocker Blocker) {
	if p.Accepts(blocker.Code) {
		p.notify(Notice{Code: blocker.Code, Message: blocker.Message, Machine: blocker.Machine})

		return
	}

	blocker.Acceptable = blocker.Code.Acceptable()
	p.Blockers = append(p.Blockers, blocker)
}

// Accepts reports whether the request accepts the danger with this code.
func (p *Plan) Accepts(code Code) bool { return code.Acceptable() && slices.Contains(p.Accept, code) }

// BlockAs raises a blocker that asks no question.
func (p *Plan) BlockAs(code Code, format string, args ...any) {
	p.Raise(Blocker{Code: code, Message: fmt.Sprintf(format, args...)})
}

// Block adds a blocker that no parameter can remove.
func (p *Plan) Block(format string, args ...any) { p.BlockAs(CannotPlan, format, args...) }

// WarnAs adds a warning.
func (p *Plan) WarnAs(code Code, format string, args ...any) {
	p.notify(Notice{Code: code, Message: fmt.Sprintf(format, args...)})
}

// Warn adds a warning that has no code of its own.
func (p *Plan) Warn(format string, args ...any) { p.WarnAs(Remark, format, args...) }

func (p *Plan) notify(notice Notice) {
	notice.Acceptable, notice.Accepted = notice.Code.Acceptable(), p.Accepts(notice.Code)

	warning := notice.Message
	if notice.Accepted {
		warning = fmt.Sprintf("Accepted (%s): %s", notice.Code, notice.Message)
	}

	p.Notices, p.Warnings = append(p.Notices, notice), append(p.Warnings, warning)
}
