package inside

// Marker is the variable that every process of a sandbox inherits. Its value is the session id.
const Marker = "AGENT_INTERCOM_WORKER"

// Mounts is the mounter's input. It inherits the sandbox's mount namespace as file 3, and must start in the
// user namespace that owns it. Its output is the list of the overlays that the kernel refused, by their Path.
type Mounts struct {
	Overlays []Overlay
	Covers   []Cover
}

// Overlay shows the folder Lower at Path, and sends all changes to Upper. Only Path and Keep are paths in the sandbox.
type Overlay struct {
	Path               string
	Lower, Upper, Work string
	// Keep are the mounts below Path, which must stay on top.
	Keep []string
}

// Cover makes a path in the sandbox read-only. With a Source, which is a path outside, it shows that in its place.
type Cover struct {
	Path, Source string
}
