package catalog

import (
	"time"

	"golang.org/x/sys/unix"

	"dag_engine/internal/config"
)

// coarsestClock is the longest time within which two writes can leave a file with the same times.
const coarsestClock = 2 * time.Second

// A stamp changes whenever a file does. The time of the last change is part of
// it because, unlike that of the last write, cp -p and rsync cannot set it.
type stamp struct {
	inode            uint64
	size             int64
	written, changed unix.Timespec
}

func stampOf(path string) stamp {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return stamp{}
	}
	return stamp{info.Ino, info.Size, info.Mtim, info.Ctim}
}

// ifSettled returns the zero stamp if s could not be trusted to show the next change.
func (s stamp) ifSettled() stamp {
	if time.Since(time.Unix(s.changed.Unix())).Abs() < coarsestClock {
		return stamp{}
	}
	return s
}

type cached struct {
	stamp stamp
	entry Entry
}

// A cache holds the last load of each path.
type cache map[string]cached

// load parses only the files that have changed, and forgets those that are gone.
func (c cache) load(paths []string, settings config.Config) []Entry {
	loads := make([]cached, len(paths))
	entries := loadAll(paths, func(i int) Entry {
		load := c[paths[i]]
		seen := stampOf(paths[i])
		if now := seen.ifSettled(); now != load.stamp || now == (stamp{}) || load.entry.unread() {
			load = cached{now, LoadFile(paths[i], settings)}
		}
		load.entry.seen = seen
		loads[i] = load
		return load.entry
	})
	clear(c)
	for i, path := range paths {
		c[path] = loads[i]
	}
	return entries
}

// unread is true if the fault is not in any line, and so may pass by itself, as a failed read does.
func (e Entry) unread() bool { return e.DAG == nil && len(e.Problems) > 0 && e.Problems[0].Line == 0 }
