"""The incidents that built-in parts count with `usage.count`, and what each means."""

COUNTERS = {
    "reply_cut_at_limit": "A model's reply was cut off at its token limit.",
    "repaired_json": "A model wrote other text around its JSON, and the JSON was taken out of it.",
    "retried_after_outage": "A service could not be reached, and the call was made again.",
    "pair_cut_at_window": "Two texts were too long for the cross-encoder, which read only part of them.",
    "memory_cut_to_budget": "The best memory alone exceeded the token budget, so it was shortened.",
    "memories_not_listed": "The backend failed to list its memories, so the report cannot show them.",
    # Extraction
    "small_talk_skipped": "The extractor skipped a sentence as small talk.",
    "unsupported_memory": "A model wrote a memory that the dialogue does not support, and it was dropped.",
    "malformed_memory": "Part of the extractor's reply was not in its format, and was dropped.",
    "kept_in_own_words": "A fact was stored in the speaker's words, because the model missed or changed it.",
    "part_at_max_memories": "The extractor reached its limit of memories for a passage, and may have missed "
    "some facts.",
    "middle_of_long_turn_unread": "A turn was so long that the extractor read only its start and its end.",
    "fact_cites_no_turn": "An extracted fact cited no turn of its session, so it is not used for search.",
    # Update
    "bad_operation": "The updater tried to change a memory that does not exist, so the new one was added.",
    "delete_kept_as_modify": "The updater chose to delete a memory, which was replaced by the new one.",
    "nothing_to_forget": "A request to forget something matched no stored memory.",
    "older_than_held": "A new memory was older than the one that it would replace, so the later one stayed.",
    "language_not_understood": "A memory was in a language that the updater has no rules for.",
    "profile_at_max_lines": "The profile reached its limit of lines, so it may have lost some facts.",
    "empty_rewrite_ignored": "The model rewrote the profile as empty, so the old profile was kept.",
    # Retrieval
    "not_english_so_not_reranked": "A search was not reranked, because the reranker reads only English.",
    # Outside systems
    "unknown_turn_cited": "The service cited a turn that it was never sent, and the citation was dropped.",
    "facts_not_condensed": "LlamaIndex still held more facts than its limit after condensing them.",
    "turn_not_stored": "Graphiti did not store a turn, because a model call failed.",
    "graphiti_warning": "Graphiti logged a warning.",
    # A simulated user's counters get the prefix `user_`.
    "user_failed": "The simulated user's model failed, so the scripted message was sent instead.",
    "user_quoted_brief": "The simulated user quoted its instructions, so the scripted message was sent.",
}


def counted(name: str, count: int) -> str:
    """In words. A plug-in's counter has only its name."""
    times = "once" if count == 1 else f"{count:,} times"
    if name not in COUNTERS:
        return f"{name} was counted {times}."
    return f"{COUNTERS[name]} This happened {times} ({name})."
