"""`claude_agent`: the Claude Agent SDK as one judged step."""
