"""From recalled memories and a query to an answer."""
