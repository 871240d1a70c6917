package config

import (
	"errors"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Notify says who is told when something goes wrong. At most one field is set.
type Notify struct {
	// Command is shell text.
	Command string
	// Webhook is a URL. It often holds a secret, so it must never be printed.
	Webhook string
}

// IsSet reports whether anyone is to be told.
func (n Notify) IsSet() bool { return n != Notify{} }

func (c *Config) readNotify(value *yaml.Node) error {
	var keys map[string]string
	if value.Decode(&keys) == nil && len(keys) == 1 {
		c.Notify = Notify{Command: strings.TrimSpace(keys["command"]), Webhook: strings.TrimSpace(keys["webhook"])}
	}
	if !c.Notify.IsSet() {
		return errors.New("must have either a command or a webhook, as in {webhook: https://example.com/hook}")
	}
	if c.Notify.Webhook != "" {
		if u, err := url.Parse(c.Notify.Webhook); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("has a webhook that is no http:// or https:// URL")
		}
	}
	return nil
}
