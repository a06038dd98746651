"""What sets a turn going: messages, presses, thumbs, workflows' results and deadlines."""
