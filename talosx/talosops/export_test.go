package talosops

// InstallsOf builds what a test expects of a log.
func InstallsOf(lastFailed bool, written ...Written) Installs {
	return Installs{Written: written, lastFailed: lastFailed}
}

// WrittenOf builds one entry of it.
func WrittenOf(image string, failed bool) Written { return Written{image: image, failed: failed} }
