"""`ehr ask`: one question, a line of them at a time, or a conversation."""
