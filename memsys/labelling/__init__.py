"""A model writes probes and labels for the user's chats."""
