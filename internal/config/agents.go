package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

const defaultMaxAgents = 4

// Agents is how prompts are run.
type Agents struct {
	// Default names the agent of a prompt that names none. Empty means the first preset on PATH.
	Default string
	// Max caps the agents at work across all runs. Zero means 4.
	Max        int
	Programs   map[string]Agent
	Categories map[string]Category
	// SkillDirs are searched in order for NAME/SKILL.md.
	SkillDirs []string
}

// Agent is any program that reads a prompt and prints an answer, or a variant of a preset.
type Agent struct {
	Preset string `yaml:"preset"`
	// Command replaces the preset's program.
	Command []string `yaml:"command"`
	// Args follow the preset's own options.
	Args []string `yaml:"args"`
}

// Category is who does a kind of work. An empty Agent means the default one.
type Category struct {
	Agent string `yaml:"agent"`
	Model string `yaml:"model"`
}

// Places is how many agents may be at work at once.
func (a Agents) Places() int {
	if a.Max == 0 {
		return defaultMaxAgents
	}
	return a.Max
}

func (c *Config) readDefaultAgent(value *yaml.Node) error {
	if value.Decode(&c.Agents.Default) != nil {
		return errors.New("must be the name of an agent, such as claude")
	}
	return nil
}

func (c *Config) readMaxAgents(value *yaml.Node) error {
	if value.Decode(&c.Agents.Max) != nil || c.Agents.Max < 1 {
		return errors.New("must be a whole number, at least 1")
	}
	return nil
}

func (c *Config) readAgents(value *yaml.Node) error {
	if value.Load(&c.Agents.Programs, yaml.WithKnownFields()) != nil {
		return errors.New("must give each name a command, a preset or args, as in {mine: {command: [my-agent, --quiet]}}")
	}
	for name, agent := range c.Agents.Programs {
		switch {
		case len(agent.Command) == 0:
		case agent.Command[0] == "":
			return fmt.Errorf("must each start their command with a program, and %q does not", name)
		case strings.Contains(agent.Command[0], "/"):
			agent.Command[0] = c.absolute(agent.Command[0])
		}
	}
	return nil
}

func (c *Config) readCategories(value *yaml.Node) error {
	if value.Load(&c.Agents.Categories, yaml.WithKnownFields()) != nil {
		return errors.New("must give each name an agent, a model or both, as in {quick: {agent: claude, model: haiku}}")
	}
	return nil
}

func (c *Config) readSkillDirs(value *yaml.Node) error {
	if value.Decode(&c.Agents.SkillDirs) != nil {
		return errors.New("must be a list of folders, as in [~/skills]")
	}
	for i, dir := range c.Agents.SkillDirs {
		c.Agents.SkillDirs[i] = c.absolute(dir)
	}
	return nil
}

// absolute is for a path that is used from a step's directory.
func (c *Config) absolute(path string) string {
	path = locate(path, filepath.Dir(c.File))
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
