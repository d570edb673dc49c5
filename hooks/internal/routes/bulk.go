package routes

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/history"
	"talos-manager/hooks/internal/listing"
)

const (
	// maxSelected keeps a request, and the realtime events that it causes, short.
	maxSelected = 200
	maxBulkBody = 1 << 20
)

// addTableRoutes adds what the machines' table needs besides the records API.
func addTableRoutes(api *router.RouterGroup[*core.RequestEvent]) {
	api.GET("/machines/parts", listParts)
	api.POST("/machines/label", labelMachines)
	api.POST("/machines/delete", deleteMachines)
}

func listParts(e *core.RequestEvent) error {
	parts, err := listing.Parts(e.App, callerOf(e))
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, parts)
}

// labelMachines changes the labels that are named, in the transaction that reads the others.
func labelMachines(e *core.RequestEvent) error {
	var body struct {
		Machines []string          `json:"machines"`
		Set      map[string]string `json:"set"`
		Remove   []string          `json:"remove"`
	}
	if err := decodeBulk(e, &body, `{"machines": [ids], "set": {"rack": "a1"}, "remove": ["spare"]}`); err != nil {
		return err
	}
	names := slices.AppendSeq(slices.Clone(body.Remove), maps.Keys(body.Set))
	switch slices.Sort(names); {
	case len(names) == 0:
		return apierr.Refusal("Give a label to set or to remove.")
	case slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" }):
		return apierr.Refusal("A label needs a name.")
	case len(slices.Compact(slices.Clone(names))) < len(names):
		return apierr.Refusal("Name each label once, to set it or to remove it.")
	}
	if err := access.CheckLabels(body.Set); err != nil {
		return apierr.Invalid("set", "%s", err)
	}

	return eachMachine(e, body.Machines, func(txApp core.App, machine *core.Record) error {
		if err := requireRule(e, txApp, machine, machine.Collection().UpdateRule, needsEditor(e, machine)); err != nil {
			return err
		}
		old, labels := collections.AsMachine(machine).Labels(), map[string]string{}
		maps.Copy(labels, old)
		maps.Copy(labels, body.Set)
		for _, name := range body.Remove {
			delete(labels, name)
		}
		if maps.Equal(labels, old) {
			return nil
		}
		if err := access.CheckLabels(labels); err != nil && len(body.Set) > 0 {
			return apierr.Refusal("%s", err)
		}
		machine.Set(collections.FieldLabels, labels)
		if err := access.AdmitImported(txApp, callerOf(e), machine); err != nil {
			return err
		}
		return txApp.Save(machine)
	})
}

func deleteMachines(e *core.RequestEvent) error {
	var body struct {
		Machines []string `json:"machines"`
	}
	if err := decodeBulk(e, &body, `{"machines": [ids]}`); err != nil {
		return err
	}
	return eachMachine(e, body.Machines, func(txApp core.App, machine *core.Record) error {
		if err := requireRule(e, txApp, machine, machine.Collection().DeleteRule, needsEditor(e, machine)); err != nil {
			return err
		}
		return txApp.Delete(machine)
	})
}

func decodeBulk(e *core.RequestEvent, body any, example string) error {
	raw, err := io.ReadAll(http.MaxBytesReader(e.Response, e.Request.Body, maxBulkBody))
	if err == nil {
		err = intent.DecodeStrict(raw, body, "key")
	}
	if err != nil {
		return apierr.Refusal("Send %s, in up to 1 MiB: %.200s.", example, err)
	}
	return nil
}

func needsEditor(e *core.RequestEvent, machine *core.Record) error {
	parent := collections.FieldNetwork
	if machine.GetString(collections.FieldCluster) != "" {
		parent = collections.FieldCluster
	}
	return e.ForbiddenError(fmt.Sprintf("This needs editor access to its %s.", parent), nil)
}

type refusedMachine struct {
	Machine string `json:"machine"`
	Status  int    `json:"status"`
	Message string `json:"message"`
}

// eachMachine acts on each machine in a transaction of its own, so that one refusal stops no other.
func eachMachine(e *core.RequestEvent, ids []string, act func(txApp core.App, machine *core.Record) error) error {
	if len(ids) == 0 || len(ids) > maxSelected {
		return apierr.Invalid("machines", "Give the ids of 1 to %d machines.", maxSelected)
	}
	gone := e.NotFoundError("It was deleted, or it is not shared with you.", nil)
	done, refused := []string{}, []refusedMachine{}
	for i, id := range ids {
		if slices.Contains(ids[:i], id) {
			continue
		}
		err := e.App.RunInTransaction(func(txApp core.App) error {
			machine, err := txApp.FindRecordById(collections.Machines, id)
			if errors.Is(err, sql.ErrNoRows) || id == "" {
				return gone
			}
			if err != nil {
				return err
			}
			if err := requireRule(e, txApp, machine, machine.Collection().ViewRule, gone); err != nil {
				return err
			}
			history.By(e.Auth, machine)
			return act(txApp, machine)
		})
		switch refusal, isRefusal := errors.AsType[*router.ApiError](err); {
		case err == nil:
			done = append(done, id)
		case isRefusal && refusal.Status < http.StatusInternalServerError:
			refused = append(refused, refusedMachine{id, refusal.Status, refusal.Message})
		default:
			e.App.Logger().Error("A machine of a selection could not be saved", "machine", id, "error", err)
			refused = append(refused, refusedMachine{id, http.StatusInternalServerError, "The server could not save this. Its log says why."})
		}
	}
	return e.JSON(http.StatusOK, map[string]any{"done": done, "refused": refused})
}
