package worktree

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/moby/sys/mountinfo"
)

// checkNoMounts returns an error if anything is mounted at or below these folders, since deleting them would empty it.
// It reads the mount table, because a bind mount may have the same device as the folder around it.
func checkNoMounts(dirs ...string) error {
	for _, dir := range dirs {
		if dir == "" || !exists(dir) {
			continue
		}
		mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(realPath(dir)))
		if err != nil {
			return fmt.Errorf("cannot tell whether anything is mounted in %s: %w", dir, err)
		}
		if len(mounts) > 0 {
			last := mounts[len(mounts)-1].Mountpoint // it may be on top of the others
			return fmt.Errorf("%s is a mount point, and spawn deletes nothing inside one; `umount %s` first", last, shellescape.Quote(last))
		}
	}
	return nil
}
