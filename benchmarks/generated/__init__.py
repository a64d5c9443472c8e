"""Synthetic, model-written sessions on many topics and in many languages, to train on."""
