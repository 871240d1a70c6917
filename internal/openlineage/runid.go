package openlineage

import (
	"crypto/md5" //nolint:gosec // Marquez's way to name a run, not a protection.
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"
)

// NewRunID returns a random UUID.
func NewRunID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return formatUUID(id, 4)
}

// RunID returns text in lower case if it is a UUID, and otherwise the UUID
// that Marquez derives from it, so the same text always names the same run.
func RunID(text string) string {
	if isUUID(text) {
		return strings.ToLower(text)
	}
	return formatUUID(md5.Sum([]byte(text)), 3) //nolint:gosec // As above.
}

func isUUID(text string) bool {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	return err == nil && len(id) == 16
}

func formatUUID(id [16]byte, version byte) string {
	id[6] = id[6]&0x0f | version<<4
	id[8] = id[8]&0x3f | 0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
