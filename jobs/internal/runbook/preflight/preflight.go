// Package preflight judges what the nodes of a cluster would end with. It dials nothing.
package preflight
