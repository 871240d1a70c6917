package executor

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dag_engine/internal/dag"
)

// A tiny alphabet makes secrets that overlap, nest and repeat.
var (
	anyText    = rapid.StringOfN(rapid.RuneFrom([]rune("ab \n")), 0, 40, -1)
	anySecrets = rapid.Custom(func(t *rapid.T) (s secrets) {
		for i, value := range rapid.SliceOfN(rapid.StringMatching(`[ab \n]{0,6}`), 1, 3).Draw(t, "values") {
			s = append(s, dag.Var{Name: "S" + strconv.Itoa(i), Value: value})
		}
		return s
	})
)

// maskSlowly is the rule itself: one mask for each stretch of overlapping secrets.
func maskSlowly(s secrets, text string) string {
	var out strings.Builder
	hiddenUntil := 0
	for i := range len(text) {
		end := i
		for _, secret := range s {
			if wanted := strings.TrimSpace(secret.Value); strings.HasPrefix(text[i:], wanted) {
				end = max(end, i+len(wanted))
			}
		}
		switch {
		case i < hiddenUntil:
		case end > i:
			out.WriteString(masked)
		default:
			out.WriteByte(text[i])
		}
		hiddenUntil = max(hiddenUntil, end)
	}
	return out.String()
}

func TestMaskerIgnoresWriteBoundaries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, text := anySecrets.Draw(t, "secrets"), anyText.Draw(t, "text")
		var got strings.Builder
		m := masker{secrets: s, to: &got}
		for rest := text; rest != ""; {
			write := []byte(rest[:rapid.IntRange(1, len(rest)).Draw(t, "write")])
			if n, err := m.Write(write); n != len(write) || err != nil {
				t.Fatalf("wrote %d of %d: %v", n, len(write), err)
			}
			clear(write) // callers reuse their buffers
			rest = rest[len(write):]
		}
		m.flush()
		if want := maskSlowly(s, text); got.String() != want {
			t.Fatalf("got %q, want %q", got.String(), want)
		}
	})
}

func TestMaskerHoldsBackOnlyABeginning(t *testing.T) {
	var got strings.Builder
	m := masker{secrets: secrets{{Value: "hunter2"}}, to: &got}
	for _, step := range [][2]string{{"50% ", "50% "}, {"a hun", "a "}, {"t", ""}, {"s hunter2", "hunts ***"}} {
		got.Reset()
		if _, _ = m.Write([]byte(step[0])); got.String() != step[1] {
			t.Errorf("writing %q let through %q, want %q", step[0], got.String(), step[1])
		}
	}
}

func TestRefillReversesRefer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, text := anySecrets.Draw(t, "secrets"), anyText.Draw(t, "text")
		stored := s.refer(text)
		if s.mask(stored) != stored {
			t.Fatalf("%q still holds a secret", stored)
		}
		if got, err := s.refill(stored); got != text || err != nil {
			t.Fatalf("%q came back as %q, %v", text, got, err)
		}
	})
}

func TestRefillNamesASecretThatIsGone(t *testing.T) {
	stored := secrets{{Name: "TOKEN", Value: "hunter2"}}.refer("x hunter2")
	if _, err := (secrets{}).refill(stored); err == nil || !strings.Contains(err.Error(), "TOKEN") {
		t.Errorf("got %v", err)
	}
}
