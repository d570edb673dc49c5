package collections

// FieldRemote is true of a run whose observation came from a command, not from the server's own dialling.
const FieldRemote = "remote"
