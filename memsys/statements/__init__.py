"""What a user states about themselves: whose words they are, and what they claim."""
