"""Reading and writing files, text and dates, and fetching data."""
