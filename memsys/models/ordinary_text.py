"""What a model reads when a fast way of running it is checked against the plain one."""

SENTENCES = (
    "Last spring I moved to a small town by the sea, where my sister keeps a bakery.",
    "We open at six, and on most days the bread is gone before noon.",
    "What would you like to eat when you come to visit us in the summer?",
)
