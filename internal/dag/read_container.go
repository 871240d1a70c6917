package dag

import "go.yaml.in/yaml/v4"

// Container is where a step runs in place of the host. All its texts are expanded.
type Container struct {
	Image string `json:"image"`
	// Runtime is the program to use. Empty means docker, or else podman.
	Runtime    string   `json:"runtime,omitempty"`
	Volumes    []string `json:"volumes,omitempty"`
	Ports      []string `json:"ports,omitempty"`
	Workdir    string   `json:"workdir,omitempty"`
	User       string   `json:"user,omitempty"`
	Network    string   `json:"network,omitempty"`
	Platform   string   `json:"platform,omitempty"`
	Entrypoint string   `json:"entrypoint,omitempty"`
	Pull       string   `json:"pull,omitempty"`
	Options    []string `json:"options,omitempty"`
}

var containerKeys = table[Container]{
	key("image", location, func(c *Container) *string { return &c.Image },
		"The image to run."),
	key("runtime", location, func(c *Container) *string { return &c.Runtime },
		"The program that runs it. The default is docker, or else podman."),
	key("volumes", listOf(template), func(c *Container) *[]string { return &c.Volumes },
		"Mounts, as SOURCE:TARGET[:ro]. A source that starts with . is relative to the step's directory."),
	key("ports", listOf(template), func(c *Container) *[]string { return &c.Ports },
		"Ports to publish, as HOST:CONTAINER."),
	key("workdir", location, func(c *Container) *string { return &c.Workdir },
		"The directory inside the container.").or("working_dir"),
	key("user", location, func(c *Container) *string { return &c.User },
		"The user inside the container."),
	key("network", location, func(c *Container) *string { return &c.Network },
		"The network to join."),
	key("platform", location, func(c *Container) *string { return &c.Platform },
		"The platform, such as linux/arm64."),
	key("entrypoint", location, func(c *Container) *string { return &c.Entrypoint },
		"The program that gets args, in place of the image's own."),
	key("pull", choice("always", "missing", "never"), func(c *Container) *string { return &c.Pull },
		"When to pull the image. The default is missing."),
	key("options", args, func(c *Container) *[]string { return &c.Options },
		"More words for the run command, such as --memory=1g."),
}

var container = form[*Container]{(*parser).container, func() schema { return anyOf(textSchema(), containerKeys.schema()) }}

func (p *parser) container(v value) *Container {
	var c Container
	switch {
	case isBlank(v.Node):
		return nil
	case v.Kind == yaml.ScalarNode:
		c.Image = location.read(p, v)
	case containerKeys.fill(p, v, &c) && c.Image == "":
		p.errorf(v.Node, "container needs an image")
	}
	return &c
}
