"""The models that are used unless the user names others."""

GPU_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CPU_SHORT_READER = "google/flan-t5-base"  # For short answers in English.
DEMO_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

EMBEDDER = "sentence-transformers/all-mpnet-base-v2"
SMALL_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
ENCODERS = (EMBEDDER, SMALL_EMBEDDER, MULTILINGUAL_EMBEDDER, RERANKER, ENTAILMENT_MODEL)
