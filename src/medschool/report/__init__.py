"""Tables, charts and parts of pages. Knows no job."""
