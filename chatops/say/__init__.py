"""LLM Say: the prompt, the model's stream and the tool loop."""
