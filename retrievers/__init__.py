"""Ways to rank texts for a query. Any backend can use any of them."""
