"""The sentences for metrics and shortcuts that several benchmarks have."""

ACCURACY = "The share of multiple-choice questions on which the right option was chosen."
CORRECT = "The share of answers that the judge finds to agree with the gold answer."
NAMED_A_LETTER = "The share of replies that name one option's letter. The others count as wrong."
SESSION_ACTION_ACCURACY = (
    "The share of sessions after which the right change was made and the other memories were left alone, "
    "with each kind of change weighted equally. Extra new memories lower it."
)

LONGEST = "Always chooses the longest option."
UNCHANGED = "Ignores the new session, and keeps the memories as they were."
