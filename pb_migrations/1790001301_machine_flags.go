package pb_migrations

import (
	"net/netip"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(addMachineFlags, dropMachineFlags) }

func addMachineFlags(app core.App) error {
	machines, err := app.FindCollectionByNameOrId(machinesID)
	if err != nil {
		return err
	}
	machines.Fields.Add(&core.BoolField{Name: "out_of_range"}, &core.BoolField{Name: "serial_mismatch"})
	if err := app.Save(machines); err != nil {
		return err
	}
	if err := flagOutOfRange(app); err != nil {
		return err
	}
	_, err = app.DB().NewQuery(`
		WITH placeholders(serial) AS (VALUES ('0123456789'), ('123456789'), ('1234567890'))
		UPDATE machines SET serial_mismatch = TRUE
		WHERE serial GLOB '*[1-9]*' AND serial NOT IN placeholders AND EXISTS (
			SELECT 1 FROM json_each(machines.labels)
			WHERE lower(key) = 'serial' AND value GLOB '*[1-9]*' AND value NOT IN placeholders AND lower(trim(value)) != lower(trim(machines.serial))
		)`).Execute()
	return err
}

// flagOutOfRange finds the machines that earlier edits of their networks left behind.
func flagOutOfRange(app core.App) error {
	var rows []struct {
		ID       string `db:"id"`
		Address  string `db:"address"`
		CIDR     string `db:"cidr"`
		SamePort bool   `db:"same_port"`
	}
	err := app.DB().NewQuery(`SELECT m.id, m.address, n.cidr, m.port = n.port AS same_port FROM machines m JOIN networks n ON n.id = m.network`).All(&rows)
	if err != nil {
		return err
	}
	for _, row := range rows {
		prefix, _ := netip.ParsePrefix(row.CIDR)
		if address, _ := netip.ParseAddr(row.Address); row.SamePort && prefix.Contains(address) {
			continue
		}
		if _, err := app.DB().Update("machines", dbx.Params{"out_of_range": true}, dbx.HashExp{"id": row.ID}).Execute(); err != nil {
			return err
		}
	}
	return nil
}

func dropMachineFlags(app core.App) error {
	machines, err := app.FindCollectionByNameOrId(machinesID)
	if err != nil {
		return err
	}
	machines.Fields.RemoveByName("out_of_range")
	machines.Fields.RemoveByName("serial_mismatch")
	return app.Save(machines)
}
