"""What the model gets beside the question. `recall` gathers it, and `prompt_parts` writes it as text."""
