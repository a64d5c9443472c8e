"""The user's own chats: exports, logs and labelled files."""
