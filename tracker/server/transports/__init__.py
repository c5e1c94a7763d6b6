"""REST, the websockets and the dashboard's files."""
