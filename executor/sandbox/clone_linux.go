package sandbox

const clonesAreFree = false

func cloneTree(from, to string) error { return copyTree(from, to) }
