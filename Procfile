web: chatops serve
