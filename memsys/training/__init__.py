"""Fine-tuning: from sources to examples, through a training loop, to a folder that a SPEC can name."""
