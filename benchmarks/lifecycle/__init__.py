"""A built-in benchmark with gold at all four stages. Its users and their words are synthetic."""
