package sqlite

import "os"

func flush(file *os.File) error { return file.Sync() }
