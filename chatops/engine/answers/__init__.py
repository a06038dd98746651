"""Running a queued turn, from `runner` down: a command or the model answers, and the reply is delivered."""
