"""Fetches AlpsBench files from a pinned commit of its authors' repository, or from their copy on the hub."""

from pathlib import Path

from memsys import DataFile

COMMIT = "811f0a9c38c6a099fe671212b4e5c110aa5da9c9"  # Release v1.
SPLITS = ("examples", "dev", "validation", "test")
# The files are in Git LFS: the first address gives a pointer with the hash, the second the contents.
POINTERS = f"https://raw.githubusercontent.com/ThisIsCosine/AlpsBench/{COMMIT}/benchmark_data"
CONTENTS = f"https://media.githubusercontent.com/media/ThisIsCosine/AlpsBench/{COMMIT}/benchmark_data"
HUB_DATA_SET = "Cosineyx/Alpsbench"
HUB_REVISION = "238961f49e4fe6de8b09a4fefd77d76d759d620f"  # Pinned, because v4 may replace v1 there too.


def download(name: str) -> Path:
    """The local copy of a file such as `dev/task1/model_input.jsonl`."""
    copy = DataFile("AlpsBench", f"dataset/{name}", HUB_DATA_SET, HUB_REVISION, on_hub=True)
    file = DataFile(
        "AlpsBench", name, f"{POINTERS}/{name}", COMMIT, lfs_address=f"{CONTENTS}/{name}", lfs_copy=copy
    )
    return file.get(None)
