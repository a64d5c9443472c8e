"""One module or folder for each benchmark: its data, its episodes and its metrics."""
