package permissions_test

import (
	"maps"
	"net/http"
	"strings"

	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const patchBody = "machine:\n  nodeLabels:\n    rack: a1\n"

var thePlan = fields{"steps": []fields{{"id": "apply"}}, "diffs": []fields{{"text": "+ rack: a1"}}}

func newIntent(w *world, _ *person) fields {
	return fields{"cluster": w.cluster, "kind": "apply_config"}
}

func newPatch(w *world, _ *person) fields {
	return fields{"cluster": w.cluster, "name": w.name(), "body": patchBody}
}

func sparePatch(w *world, p *person) string { return w.seed("patches", newPatch(w, p)) }

// intentRoute is a call about an intent in that state. Nobody in the world is an operator, so to operate takes the owner.
func intentRoute(method, call, state string, least level, body payload) row {
	return row{
		route: method + " " + api + "/intents/{id}/" + call, body: body, sees: onCluster(viewer), may: onCluster(least),
		on: func(w *world, p *person) string {
			return w.advance(w.seed("intents", fields{"cluster": spareCluster(w, p), "kind": "apply_config"}), state)
		},
	}
}

func answerRoute() row {
	answer := intentRoute("POST", "answer", "planned", editor, send(fields{"params": fields{"reboot": true}}))
	answer.may = both(creators, onCluster(editor))

	return answer
}

// tell makes an admin's call about an intent, and notes the lease if it gets one.
func (w *world) tell(id, call string, body fields) {
	answer := struct{ Lease *string }{&w.lease}
	w.Admin.Do(http.MethodPost, api+"/intents/"+id+"/"+call, body).Into(&answer)
}

// advance takes a pending intent to a state, as a runner and an approver would.
func (w *world) advance(id, state string) string {
	for _, move := range []struct{ from, call string }{
		{"pending", "plan"}, {"planned", "approve"}, {"approved", "lease"}, {"approved", "start"}, {"running", "finish"},
	} {
		if move.from == state {
			break
		}
		if move.call == "lease" {
			w.lease = ""
		}
		body := fields{"plan": thePlan, "lease": w.lease, "state": state}
		if move.call == "approve" {
			body = fields{}
		}
		w.tell(id, move.call, body)
	}

	return id
}

func leased(body fields) payload {
	return func(w *world, _ *person) fields {
		values := maps.Clone(body)
		values["lease"] = w.lease

		return values
	}
}

func creatingIntent(w *world, p *person) string {
	founders := fields{"machines": []fields{{"machine": spareBlank(w, p), "role": "controlplane"}}}

	return w.advance(w.seed("intents", fields{"cluster": spareCluster(w, p), "kind": "create_cluster", "params": founders}), "running")
}

// newTalosconfig boots a cluster only for those who may store its file, since one CA has one record.
func newTalosconfig(w *world, p *person) fields {
	file := w.talosconfig
	if onCluster(owner)(p) {
		address := strings.TrimSuffix(w.cidr(), "0/30") + "1"
		file = string(w.Talosconfig(w.BootCluster(talossim.ClusterSpec{Name: w.name(), ControlPlanes: harness.Nodes(address)})))
	}

	return fields{"lease": w.lease, "talosconfig": file}
}
