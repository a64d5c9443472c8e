"""The user's own chats, with gold at whichever stages they have it."""
