"""Tasks as a person reviews them. The terminal and the dashboard show the same things."""
