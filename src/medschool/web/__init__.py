"""The shell that pages share: layout, sign-in by link, and headers. Knows no job."""
