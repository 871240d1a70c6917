package agent

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// This file reads one line of each preset's output. testdata has what the real programs print.

// toolInput is what the tools of any agent are aimed at.
type toolInput struct {
	Command   string
	SnakePath string `json:"file_path"`
	CamelPath string `json:"filePath"`
}

func (in toolInput) describe(tool string) string {
	return strings.TrimSpace(tool + " " + cmp.Or(in.Command, in.SnakePath, in.CamelPath))
}

func (r *Reader) claude(line []byte) error {
	var event struct {
		Type, Subtype, Result string
		Session               string  `json:"session_id"`
		Cost                  float64 `json:"total_cost_usd"`
		IsError               bool    `json:"is_error"`
		Errors                []string
		Message               struct {
			Content []struct {
				Type, Text, Name string
				Input            toolInput
			}
		}
		Denials []struct {
			Tool  string    `json:"tool_name"`
			Input toolInput `json:"tool_input"`
		} `json:"permission_denials"`
	}
	err := json.Unmarshal(line, &event)
	r.reply.Conversation = cmp.Or(event.Session, r.reply.Conversation)
	switch event.Type {
	case "assistant":
		for _, block := range event.Message.Content {
			switch block.Type {
			case "text":
				r.say(block.Text)
			case "tool_use":
				r.use(block.Input.describe(block.Name))
			}
		}
	case "result":
		r.reply.CostUSD, r.reply.CostIsTotal = event.Cost, true
		if r.said.Reset(); event.IsError || strings.HasPrefix(event.Subtype, "error") {
			r.reply.Error = cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype, unexplained)
		} else {
			r.say(event.Result)
		}
		for _, denial := range event.Denials {
			r.reply.Denied = append(r.reply.Denied, denial.Input.describe(denial.Tool))
		}
	}
	return err
}

const unexplained = "an error, with no message"

func (r *Reader) codex(line []byte) error {
	var event struct {
		Type, Message string
		Thread        string `json:"thread_id"`
		Error         struct{ Message string }
		Item          codexItem
	}
	err := json.Unmarshal(line, &event)
	switch event.Type {
	case "thread.started":
		r.reply.Conversation = event.Thread
	case "error", "turn.failed":
		r.reply.Error = cmp.Or(event.Error.Message, event.Message, unexplained)
	case "turn.completed":
		r.reply.Error = "" // it got over it, as with a dropped connection
	case "item.completed":
		r.codexItem(event.Item)
	}
	return err
}

type codexItem struct {
	Type, Text, Command, Status string
	Changes                     []struct{ Path string }
}

func (r *Reader) codexItem(item codexItem) {
	switch item.Type {
	case "agent_message":
		r.endMessage()
		r.say(item.Text)
	case "command_execution":
		if r.use(item.Command); item.Status == "declined" {
			r.reply.Denied = append(r.reply.Denied, item.Command)
		}
	case "file_change":
		// A refused edit is reported only as failed, so one that is made after all does not count.
		for _, change := range item.Changes {
			edit := "edit " + change.Path
			r.use(edit)
			r.reply.Denied = slices.DeleteFunc(r.reply.Denied, func(denied string) bool { return denied == edit })
			if item.Status != "completed" {
				r.reply.Denied = append(r.reply.Denied, edit)
			}
		}
	}
}

func (r *Reader) opencode(line []byte) error {
	var event struct {
		Type, SessionID string
		Error           struct {
			Name string
			Data struct{ Message string }
		}
		Part struct {
			Text, Tool string
			Cost       float64
			State      struct {
				Error string
				Input toolInput
			}
		}
	}
	err := json.Unmarshal(line, &event)
	r.reply.Conversation = cmp.Or(r.reply.Conversation, event.SessionID)
	switch part := event.Part; event.Type {
	case "step_start":
		r.endMessage()
	case "text":
		r.say(part.Text)
	case "tool_use":
		action := part.State.Input.describe(part.Tool)
		if r.use(action); containsAny(part.State.Error, "rejected permission", "rule which prevents you") {
			r.reply.Denied = append(r.reply.Denied, action)
		}
	case "step_finish":
		r.reply.CostUSD += part.Cost
	case "error":
		r.reply.Error = cmp.Or(event.Error.Data.Message, event.Error.Name, unexplained)
	}
	return err
}

func (r *Reader) gemini(line []byte) error {
	var event struct {
		Type, Role, Content, Status string
		Session                     string `json:"session_id"`
		Tool                        string `json:"tool_name"`
		Parameters                  toolInput
		Error                       struct{ Type, Message string }
	}
	err := json.Unmarshal(line, &event)
	switch event.Type {
	case "init":
		r.reply.Conversation = event.Session
	case "message":
		if event.Role == "assistant" {
			r.say(event.Content)
		}
	case "tool_use":
		r.use(event.Parameters.describe(event.Tool))
	case "tool_result":
		if containsAny(event.Error.Type, "policy_violation", "path_not_in_workspace") || containsAny(event.Error.Message, "Path not in workspace") {
			r.reply.Denied = append(r.reply.Denied, event.Error.Message)
		}
	case "result":
		if event.Status != "success" {
			r.reply.Error = cmp.Or(event.Error.Message, unexplained)
		}
	}
	return err
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
