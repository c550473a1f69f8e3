"""What a model is told of a database: tables, joins, and values that identify no one."""
