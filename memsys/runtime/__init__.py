"""What runs a part: building it from its SPEC, batching its calls, timing it and counting its cost."""
