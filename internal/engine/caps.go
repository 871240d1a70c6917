package engine

import (
	"dag_engine/internal/dag"
	"dag_engine/internal/store"
)

// runCaps lists the caps in which a run needs a place before it begins.
func (d *Desk) runCaps(definition *dag.DAG, queue bool) []store.Cap {
	own := store.Cap{Name: store.RunsOf(definition.Name), Size: definition.MaxActiveRuns}
	if queue {
		own.Size = 1
	}
	return append(d.poolCaps(definition.Pool), own)
}

// stepCaps lists the caps in which each attempt of a step needs a place.
func (d *Desk) stepCaps(step *dag.Step) []store.Cap {
	caps := d.poolCaps(step.Pool)
	if step.Prompt != nil {
		caps = append(caps, store.Cap{Name: "agents at work", Size: d.Config.Agents.Places()})
	}
	return caps
}

func (d *Desk) poolCaps(name string) []store.Cap {
	if name == "" {
		return nil
	}
	// A pool that has left the config file since the run began is at its safest with one place.
	return []store.Cap{{Name: "users of pool " + name, Size: max(1, d.Config.Pools[name])}}
}
