package collections

// MachineParts is a plain table of the hardware and software that snapshots list, a row for each part.
const MachineParts = "machine_parts"

// Kinds of parts. Each is also a parameter that narrows a list of machines.
const (
	PartCPU       = "cpu"
	PartDisk      = "disk"
	PartNIC       = "nic"
	PartDriver    = "driver"
	PartExtension = "extension"
	PartSchematic = "schematic"
)

// FieldSearchRank is not stored. It says how well a machine fits a search: 0 if the text identifies it,
// 1 if the text is the whole of a label or a part, and 2 otherwise.
const FieldSearchRank = "search_rank"
