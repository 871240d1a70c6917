package dag

import (
	"regexp"
	"testing"
)

func TestFunctionIDsFollowThePattern(t *testing.T) {
	pattern := regexp.MustCompile(`^[a-z0-9_]+_[a-z]+_[a-z]+$`)
	for ids := []string{""}; len(ids) > 0; ids = ids[1:] {
		id := ids[0]
		if err := CheckFunctionID(id); (err == nil) != pattern.MatchString(id) {
			t.Fatalf("%q: %v", id, err)
		}
		if len(id) < 7 {
			ids = append(ids, id+"a", id+"_", id+"1", id+"A")
		}
	}
}
