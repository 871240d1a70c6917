package dag

// finishPrompt gives a step its prompt, if that is what it does. The other
// keys of a prompt may have come from defaults, and then mean nothing to other steps.
func (p *parser) finishPrompt(step value, s *stepDraft) {
	if isBlank(child(step.Node, "prompt")) {
		for _, key := range []string{"category", "agent", "model", "check"} {
			if at := child(step.Node, key); !isBlank(at) {
				p.errorf(at, "%s needs a prompt (remove it)", key)
			}
		}
		return
	}
	s.Prompt = new(s.prompt)
	switch category, agent := child(step.Node, "category"), child(step.Node, "agent"); {
	case !isBlank(category) && isBlank(agent):
		s.Prompt.Agent = ""
	case isBlank(category) && !isBlank(agent):
		s.Prompt.Category = ""
	case s.Prompt.Category != "" && s.Prompt.Agent != "":
		p.errorf(step.Node, "dag_parse: %s: category and agent cannot both be set (keep one)", step.key)
	}
}
