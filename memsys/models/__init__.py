"""Language models, embedders and cross-encoders behind one cache and one scheduler."""
