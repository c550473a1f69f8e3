"""Questions to a health record, answered by queries whose steps a clinician can read."""
