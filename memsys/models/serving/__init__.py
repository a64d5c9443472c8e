"""The run's own models in the OpenAI protocol, for systems that cannot be handed a Python object."""
