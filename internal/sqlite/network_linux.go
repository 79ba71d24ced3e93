package sqlite

import "golang.org/x/sys/unix"

// networkFileSystems names the file systems that several machines can mount at once, by their statfs type.
var networkFileSystems = map[uint32]string{
	unix.NFS_SUPER_MAGIC:  "NFS",
	unix.SMB_SUPER_MAGIC:  "SMB",
	unix.SMB2_SUPER_MAGIC: "SMB",
	unix.CIFS_SUPER_MAGIC: "SMB",
	unix.AFS_SUPER_MAGIC:  "AFS",
	unix.AFS_FS_MAGIC:     "AFS",
	unix.CEPH_SUPER_MAGIC: "CephFS",
	0x0bd00bd0:            "Lustre",
	0x47504653:            "GPFS",
}

// networkFileSystem names the kind of a file system that is shared over a network, or returns "".
func networkFileSystem(fs *unix.Statfs_t) string { return networkFileSystems[uint32(fs.Type)] }
