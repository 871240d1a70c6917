package executor

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// settleTime is longer than a tick of any file system's clock. A file that changed
	// more recently could change again and keep its times, so they prove nothing yet.
	settleTime = 3 * time.Second
	// Reading less than worthSkipping costs no more than keeping a stamp. A file counts for at least leastWeight.
	worthSkipping = 256 << 10
	leastWeight   = 16 << 10
)

// tree is a file, or a folder with all below it. Symbolic links are followed.
type tree struct {
	entries []treeEntry
	// stamp changes with any write: unlike the modification time, a file's change time cannot be set.
	stamp  []byte
	weight int64
	// settled is true if the stamp would also show a write made right now.
	settled bool
}

type treeEntry struct {
	path string
	// mode holds the type and whether the owner may execute. It is 0 for a link that leads nowhere.
	mode uint32
}

type inode struct{ device, number uint64 }

// listTree reads no content.
func listTree(ctx context.Context, root string) (*tree, error) {
	t := &tree{settled: true}
	return t, t.add(ctx, root, nil, time.Now().Add(-settleTime))
}

func (t *tree) add(ctx context.Context, path string, above []inode, settledBefore time.Time) error {
	var info unix.Stat_t
	if err := unix.Stat(path, &info); errors.Is(err, fs.ErrNotExist) && len(above) > 0 {
		t.entries = append(t.entries, treeEntry{path: path})
		return nil
	} else if err != nil {
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	mode, self := uint32(info.Mode)&(unix.S_IFMT|unix.S_IXUSR), inode{uint64(info.Dev), info.Ino} //nolint:unconvert // The types differ between systems.
	t.entries, t.weight = append(t.entries, treeEntry{path, mode}), t.weight+max(info.Size, leastWeight)
	t.settled = t.settled && time.Unix(info.Ctim.Unix()).Before(settledBefore)
	for _, n := range [...]uint64{self.device, self.number, uint64(info.Size), uint64(info.Mtim.Nano()), uint64(info.Ctim.Nano())} {
		t.stamp = binary.LittleEndian.AppendUint64(t.stamp, n)
	}
	switch kind := mode & unix.S_IFMT; {
	case kind == unix.S_IFREG, slices.Contains(above, self):
		return nil
	case kind != unix.S_IFDIR:
		return fmt.Errorf("%s is neither a file nor a folder", path)
	}
	children, err := os.ReadDir(path)
	for i := 0; i < len(children) && err == nil; i++ {
		if err = ctx.Err(); err == nil {
			err = t.add(ctx, path+"/"+children[i].Name(), append(above, self), settledBefore)
		}
	}
	return err
}

// content hashes the names, kinds and bytes.
func (t *tree) content(ctx context.Context) ([]byte, error) {
	whole, file := sha256.New(), sha256.New()
	for _, entry := range t.entries {
		if file.Reset(); entry.mode&unix.S_IFMT == unix.S_IFREG {
			if err := hashFile(ctx, file, entry.path); err != nil {
				return nil, err
			}
		}
		whole.Write(file.Sum(binary.LittleEndian.AppendUint32([]byte(entry.path+"\x00"), entry.mode)))
	}
	return whole.Sum(nil), nil
}

var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func hashFile(ctx context.Context, into hash.Hash, path string) error {
	// Non-blocking, in case a pipe has taken the file's place since it was listed.
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	buffer := readBuffers.Get().(*[64 << 10]byte)
	defer readBuffers.Put(buffer)
	for ctx.Err() == nil {
		n, err := file.Read(buffer[:])
		if into.Write(buffer[:n]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}
